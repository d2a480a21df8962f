"""The zip of one data file and its `meta.json`: written, and opened without trusting it."""

import zipfile
import zlib
from hashlib import sha256
from pathlib import Path
from typing import cast, get_args

import duckdb
import msgspec
from msgspec.structs import replace

from seed_assets.config.publishing import Format
from seed_assets.publishing.errors import Invalid, TooLarge
from seed_assets.publishing.formats import checked_type
from seed_assets.publishing.meta import Meta, as_json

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
        meta = msgspec.json.decode(content.removeprefix(b"\xef\xbb\xbf"), type=Meta, strict=False)
        fields = (replace(field, sql_type=field.sql_type and checked_type(field.sql_type)) for field in meta.fields)
        return replace(meta, fields=tuple(fields))
    except (msgspec.DecodeError, UnicodeError, RecursionError, duckdb.Error) as error:
        raise Invalid(f"meta.json cannot be read: {str(error).splitlines()[0]}") from None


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
