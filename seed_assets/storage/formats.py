"""The number that each stored file has, so that none from a later release is misread."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from seed_assets.errors import SeedError

T = TypeVar("T")

FORMAT = 1


class NewerFormatError(SeedError):
    """A file that a later release wrote."""


class _Numbered(msgspec.Struct):
    format_version: int = FORMAT


def refuse_newer(found: int, what: str | Path) -> None:
    if found > FORMAT:
        raise NewerFormatError(f"{what} has format {found}, from a newer Seed Assets; upgrade to open it")


def checked(content: bytes, what: str | Path) -> bytes:
    """A JSON object, once its number is known to be no later one. Any other fault is for its reader to find."""
    with suppress(msgspec.DecodeError):
        refuse_newer(msgspec.json.decode(content, type=_Numbered, strict=False).format_version, what)
    return content


def read(path: Path, kind: type[T]) -> T:
    return msgspec.json.decode(checked(path.read_bytes(), path), type=kind)


def numbered(value: object) -> bytes:
    """As a JSON object that starts with the number. `value` has at least one member."""
    return b'{"format_version":%d,%b' % (FORMAT, msgspec.json.encode(value)[1:])
