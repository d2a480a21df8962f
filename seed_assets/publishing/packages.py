"""The zip of one data file and its `meta.json`: written, and opened without trusting it."""

import zipfile
import zlib
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, cast, get_args

import duckdb
import msgspec
from msgspec.structs import replace

from seed_assets.config.publishing import Format
from seed_assets.publishing.errors import Invalid, TooLarge
from seed_assets.publishing.formats import checked_type
from seed_assets.publishing.meta import Meta, as_json
from seed_assets.storage.formats import NewerFormatError, checked

_LARGEST_META = 2**22
_DATA_NAMES = [f"data.{format}" for format in get_args(Format)]
# Real tables shrink up to some tens of times; deflate's own limit is about a thousand.
_HIGHEST_RATIO, _HARMLESS_SIZE = 200, 2**25


def start_package(data: Path, package: Path) -> None:
    # The fastest level takes a third of the default's time, for a file about a fifth larger.
    method = zipfile.ZIP_STORED if data.suffix == ".parquet" else zipfile.ZIP_DEFLATED
    with zipfile.ZipFile(package, "w", method, compresslevel=1) as opened:
        opened.write(data, data.name)


def finish_package(package: Path, meta: Meta) -> None:
    with zipfile.ZipFile(package, "a", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr("meta.json", as_json(meta))


def unpack(package: Path, folder: Path, most_bytes: int | None = None, any_ratio: bool = False) -> tuple[Meta, Path]:
    """Gives the data file, once its checksum has been verified. `most_bytes` limits how far it may inflate."""
    try:
        with zipfile.ZipFile(package) as opened:
            member = _data_member(opened)
            if most_bytes is not None:
                _check_inflation(member, most_bytes if any_ratio else package.stat().st_size, most_bytes)
            with opened.open("meta.json") as written:
                meta = read_meta(written.read(_LARGEST_META))
            data, digest = folder / member.filename, sha256()
            # zipfile reads no further than the size that a member states.
            with opened.open(member) as source, data.open("wb") as target:
                while block := source.read(2**20):
                    digest.update(block)
                    target.write(block)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise Invalid(f"the package is not a sound zip file: {error}") from None
    if meta.sha256.lower() != digest.hexdigest():
        stated = meta.sha256[:64] or "missing"
        raise Invalid(f"wrong checksum: the sha256 in meta.json is {stated}, but {data.name} has {digest.hexdigest()}")
    return replace(meta, format=cast(Format, data.suffix[1:]), sha256=digest.hexdigest()), data


def read_meta(content: bytes) -> Meta:
    try:
        stated = msgspec.json.decode(checked(content.removeprefix(b"\xef\xbb\xbf"), "meta.json"), type=dict[str, Any])
        meta = msgspec.convert({k: _in_full(k, v) for k, v in stated.items() if v is not None}, Meta, strict=False)
        if not 0 <= (meta.quality_score or 0) <= 1:
            raise Invalid("the quality_score in meta.json must be from 0 to 1")
        fields = (replace(field, sql_type=field.sql_type and checked_type(field.sql_type)) for field in meta.fields)
        return replace(meta, fields=tuple(fields))
    except NewerFormatError as error:
        raise Invalid(str(error)) from None
    except (msgspec.DecodeError, ValueError, OverflowError, RecursionError, duckdb.Error) as error:
        raise Invalid(f"meta.json cannot be read: {str(error).splitlines()[0]}") from None


def _in_full(key: str, value: Any) -> Any:
    """From the shorter ways in which people write a `meta.json` by hand."""
    match key, value:
        case "fields", dict():
            return [{"name": name, "type": kind} for name, kind in value.items()]
        case "fields", list():
            return [{"name": field} if isinstance(field, str) else field for field in value]
        case (("key" | "tags" | "sources" | "use_cases"), str()):
            return [value]
        case (("version" | "previous_version"), int()):
            return str(value)
        case (("published_at" | "collected_from" | "collected_to"), str()):
            if not 1 < (instant := datetime.fromisoformat(value)).year < 9999:  # some zone has no such time
                raise ValueError(f"{key} is out of range")
            return instant if instant.tzinfo else instant.replace(tzinfo=UTC)
    return value


def _data_member(opened: zipfile.ZipFile) -> zipfile.ZipInfo:
    names = sorted(member.orig_filename for member in opened.infolist())
    if len(names) != 2 or names[0] not in _DATA_NAMES or names[1] != "meta.json":
        found = ", ".join(repr(name[:80]) for name in names[:5]) or "nothing"
        raise Invalid(f"a package holds only meta.json and one of {', '.join(_DATA_NAMES)}; this one has {found}")
    for member in opened.infolist():
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Invalid(f"{member.filename} is encrypted, or compressed otherwise than by deflate")
        if member.header_offset < 0:
            raise Invalid("the package is not a sound zip file: its start is missing")
    if opened.getinfo("meta.json").file_size > _LARGEST_META:
        raise TooLarge(f"meta.json is larger than {_LARGEST_META:,} bytes")
    return opened.getinfo(names[0])


def _check_inflation(member: zipfile.ZipInfo, packed: int, most_bytes: int) -> None:
    inflates = f"{member.filename} inflates to {member.file_size:,} bytes"
    if member.file_size > most_bytes:
        raise TooLarge(f"{inflates}, which is past limits.package_bytes ({most_bytes:,})")
    if member.file_size > max(_HARMLESS_SIZE, _HIGHEST_RATIO * packed):
        raise TooLarge(f"{inflates}, over {_HIGHEST_RATIO} times the size of its zip; store it without compression")
