"""Keeps a consumer's copy of a dataset current: by deltas where it can, and never without a matching checksum."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb
import msgspec
from filelock import FileLock

from seed_assets.config.settings import Settings
from seed_assets.datasets.workspace import Workspace, explaining, move, workspace_in
from seed_assets.errors import SeedError
from seed_assets.publishing import formats, packages, versions
from seed_assets.publishing.deltas import Side, apply_delta
from seed_assets.publishing.errors import Invalid, NotFound, TooLarge
from seed_assets.publishing.meta import Meta, as_json
from seed_assets.publishing.origins import Origin
from seed_assets.storage.files import write_whole

_LONGEST_CHAIN, _LARGEST_DELTA = 30, 2**28


@dataclass(frozen=True)
class Pulled:
    meta: Meta
    data: Path
    before: str | None  # the version that the copy had
    deltas: int = 0
    downloaded: bool = False  # the whole package
    note: str | None = None  # why, if there was a copy
    deprecated: bool = False


def pull(origin: Origin, dataset: str, copy: Path, version: str = "latest") -> Pulled:
    """`copy` is the folder of `data.<format>` and `meta.json`. If this fails, they stay as they were."""
    listed = origin.listing()
    wanted = _choose(listed, dataset, version)
    with explaining(f"writing to {copy}"):
        copy.mkdir(parents=True, exist_ok=True)
        with FileLock(copy / ".lock"), workspace_in(copy.resolve() / ".work", Settings(), "UTC") as work:
            pulled = _update(work, origin, {meta.version: meta for meta, _ in listed}, wanted, copy)
    return replace(pulled, deprecated=(wanted, "deprecated") in listed)


def _update(work: Workspace, origin: Origin, known: dict[str, Meta], wanted: Meta, copy: Path) -> Pulled:
    target, own = copy / wanted.data_name, _own(copy, wanted)
    before, data, note = own.version if own else None, None, None
    chain = _chain(known, own, wanted) if own else None
    if own and not ((copy / own.data_name).exists() and formats.checksum(copy / own.data_name) == own.sha256):
        note = f"{own.data_name} had been changed or removed"
    elif own and (own.version, own.sha256) == (wanted.version, wanted.sha256):
        return Pulled(wanted, target, before)
    elif own and chain:
        data = _by_deltas(work, origin, own, copy / own.data_name, chain)
        note = None if data else "the deltas did not lead to the published checksum"
    elif own:
        note = f"no short run of deltas leads from {own.version} to it"
    pulled = Pulled(wanted, target, before, len(chain or ()) if data else 0, not data, note)
    data = data or _download(work, origin, wanted)
    if not own:
        write_whole(copy / "meta.json", as_json(wanted))  # claims the folder, in case this is killed before the end
    move(data, target)
    write_whole(copy / "meta.json", as_json(wanted))
    if own and own.data_name != wanted.data_name:
        (copy / own.data_name).unlink(missing_ok=True)
    return pulled


def _choose(listed: list[tuple[Meta, str]], dataset: str, version: str) -> Meta:
    if version == "latest":
        found = [meta for meta, state in listed if state == "published"]
    else:
        found = [meta for meta, _ in listed if meta.version == versions.parse_version(version)]
    if not found:
        raise NotFound(f"{dataset} has no version {'that is not deprecated' if version == 'latest' else version}")
    return max(found, key=lambda meta: meta.version)


def _own(copy: Path, wanted: Meta) -> Meta | None:
    if not (copy / "meta.json").exists():
        if (copy / wanted.data_name).exists():
            raise SeedError(
                f"{copy / wanted.data_name} was not put there by seed pull; choose another folder with --to"
            )
        return None
    own = packages.read_meta((copy / "meta.json").read_bytes())
    if own.resource_id != wanted.resource_id:
        raise SeedError(f"{copy / 'meta.json'} is not that of {wanted.resource_id}; choose another folder with --to")
    return own


def _chain(known: dict[str, Meta], own: Meta, wanted: Meta) -> list[Meta] | None:
    chain = [wanted]
    while chain[0].previous_version != own.version:
        if chain[0].previous_version not in known or len(chain) == _LONGEST_CHAIN:
            return None
        chain.insert(0, known[chain[0].previous_version])
    return chain


def _by_deltas(work: Workspace, origin: Origin, own: Meta, file: Path, chain: list[Meta]) -> Path | None:
    link = Path(shutil.copyfile(file, work.folder / f"own.{own.format}"))  # the connection reads no other folder
    try:
        side = Side(own, work.table("own", f"FROM {formats.read_data(work, link, own.format, own.types)}"))
        for meta in chain:
            origin.fetch(meta, "delta", delta := work.folder / "delta.json", _LARGEST_DELTA)
            side = Side(meta, work.table("own", f"FROM {apply_delta(work, side, delta, meta)}"))
        data = formats.write_data(work, side.rows, side.meta)
    except (NotFound, TooLarge, duckdb.Error, msgspec.DecodeError):
        return None
    return data if formats.checksum(data) == side.meta.sha256 else None


def _download(work: Workspace, origin: Origin, wanted: Meta) -> Path:
    most = Settings().limits.package_bytes
    origin.fetch(wanted, "download", package := work.folder / "package.zip", most)
    meta, data = packages.unpack(package, work.folder, most, any_ratio=True)
    if (meta.sha256, meta.format) != (wanted.sha256, wanted.format):
        raise Invalid(f"wrong checksum: the package that came is not the one listed as {wanted.version}")
    return data
