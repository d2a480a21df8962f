"""The versions of a dataset. The files are the record: a version exists from the moment that its zip does."""

import re
import zipfile
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import msgspec

from seed_assets.publishing.errors import Invalid, NotFound
from seed_assets.publishing.meta import Meta
from seed_assets.storage import paths
from seed_assets.storage.formats import NewerFormatError, checked, read

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_]{0,99}")
_VERSION = re.compile(r"(\d{4})[.-]?(\d\d)[.-]?(\d\d)(?:[.-]?(\d\d))?", re.ASCII)


class Retraction(msgspec.Struct, frozen=True):
    deprecated_at: datetime
    reason: str = ""


class Findings(msgspec.Struct, frozen=True):
    """What the reviewer of a held version is told."""

    reasons: tuple[str, ...]
    worst_fields: dict[str, int] = {}  # missing values and failed rules, the most first
    duplicate_rate: float = 0.0
    report: str | None = None  # the HTML report, relative to the project


class Version(msgspec.Struct, frozen=True):
    meta: Meta
    state: Literal["published", "held", "deprecated"] = "published"
    retraction: Retraction | None = None
    findings: Findings | None = None

    @property
    def version(self) -> str:
        """That of a held version is provisional: it is numbered when it is released."""
        return self.meta.version

    def listing(self) -> dict[str, Any]:
        """As `GET /api/datasets/{id}/versions` gives each, and `seed pull` reads it."""
        listed: dict[str, Any] = msgspec.to_builtins(self.meta) | {"state": self.state}
        return listed | (msgspec.to_builtins(self.retraction or self.findings) or {})


class Hold(msgspec.Struct, frozen=True):
    meta: Meta
    findings: Findings
    after: str | None  # the highest version then; any later one ends the hold
    rejected: bool = False
    since: datetime | None = None  # these rows have been held without a break


def packages_dir(root: Path) -> Path:
    return root / "data" / "packages"


def dataset_names(root: Path) -> list[str]:
    """Those with a version in any state, whether or not they have a YAML file."""
    folders = {path.parent.name for path in packages_dir(root).glob("*/*.zip")}
    folders |= {path.parent.name for path in (paths.state_dir(root) / "versions").glob("*/held.json")}
    return sorted(name for name in folders if has_any(root, name))


def has_any(root: Path, dataset: str) -> bool:
    return bool(_NAME.fullmatch(dataset) and (_numbers(root, dataset) or held(root, dataset)))


def versions_of(root: Path, dataset: str) -> list[Version]:
    """Oldest first, and then the held one, which is for its owner and admins alone to see."""
    return [*released(root, dataset), *filter(None, [held(root, dataset)])]


def released(root: Path, dataset: str) -> list[Version]:
    """The published and the deprecated ones, oldest first."""
    return versions_in(folder_of(root, dataset), dataset)


def versions_in(folder: Path, dataset: str) -> list[Version]:
    return [_read(folder, dataset, number) for number in numbers_in(folder, dataset)]


def latest(root: Path, dataset: str) -> Version | None:
    """The highest version that is not deprecated."""
    found = (_read(folder_of(root, dataset), dataset, number) for number in reversed(_numbers(root, dataset)))
    return next((version for version in found if version.state == "published"), None)


def highest(root: Path, dataset: str) -> str | None:
    return max(_numbers(root, dataset), default=None)


def held(root: Path, dataset: str) -> Version | None:
    hold = hold_of(root, dataset)
    return Version(hold.meta, "held", findings=hold.findings) if hold and not hold.rejected else None


def hold_of(root: Path, dataset: str) -> Hold | None:
    try:
        hold = read(hold_path(root, dataset), Hold)
    except FileNotFoundError:
        return None
    return hold if hold.after == highest(root, dataset) else None


def find(root: Path, dataset: str, version: str) -> Version:
    """A published or deprecated version, by number or as `latest`. Raises NotFound, or Invalid for a bad name."""
    numbers = _numbers(root, dataset)
    if version == "latest" and (found := latest(root, dataset)):
        return found
    with suppress(Invalid):
        if (number := parse_version(version)) in numbers:
            return _read(folder_of(root, dataset), dataset, number)
    known = f"its last are {', '.join(numbers[-5:])}" if numbers else "it has not been published"
    raise NotFound(f'{dataset} has no version "{version}"; {known}')


def package_path(root: Path, meta: Meta) -> Path:
    """The file never changes once it is there."""
    return folder_of(root, meta.resource_id) / file_name(meta, "zip")


def delta_path(root: Path, meta: Meta) -> Path:
    """Raises NotFound for a first version."""
    if meta.previous_version is None:
        raise NotFound(f"{meta.version} is the first version of {meta.resource_id}, so it has no delta")
    return folder_of(root, meta.resource_id) / file_name(meta, "delta.json")


def file_name(meta: Meta, suffix: str) -> str:
    return f"{meta.resource_id}_{meta.version}.{suffix}"


def folder_of(root: Path, dataset: str) -> Path:
    return packages_dir(root) / checked_name(dataset)


def private_dir(root: Path, dataset: str) -> Path:
    """For what readers of the packages folder must not see."""
    return paths.state_dir(root) / "versions" / checked_name(dataset)


def hold_path(root: Path, dataset: str) -> Path:
    return private_dir(root, dataset) / "held.json"


def lock_of(dataset: str) -> str:
    return f"versions-{checked_name(dataset).lower()}"


def checked_name(dataset: str) -> str:
    if not _NAME.fullmatch(dataset):
        raise Invalid(f'"{dataset[:120]}" cannot be the name of a dataset: use up to 100 letters (a-z), digits and _')
    return dataset


def parse_version(text: str) -> str:
    """`2025.03.07` is `2025030701`. Raises Invalid."""
    if (match := _VERSION.fullmatch(text)) and match[4] != "00":
        with suppress(ValueError):
            date(*map(int, match.groups()[:3]))
            return "".join(match.groups("01"))
    raise Invalid(f'"{text[:40]}" is not a version: write a date and a number from 01, such as 2025030701')


def next_version(last: str | None, today: date) -> str | None:
    """None when the day has had its 99."""
    if last is None or last[:8] < f"{today:%Y%m%d}":
        return f"{today:%Y%m%d}01"
    return None if last.endswith("99") else str(int(last) + 1)


def numbers_in(folder: Path, dataset: str) -> list[str]:
    return sorted(path.stem[-10:] for path in folder.glob(f"{dataset}_{'[0-9]' * 10}.zip"))


def _numbers(root: Path, dataset: str) -> list[str]:
    return numbers_in(folder_of(root, dataset), dataset)


def _read(folder: Path, dataset: str, number: str) -> Version:
    package = folder / f"{dataset}_{number}.zip"
    meta = _meta_in(package, package.stat().st_mtime_ns)
    if (meta.resource_id, meta.version) != (dataset, number):
        raise Invalid(f"{package.name} holds another dataset or version than its name says; move it out of the folder")
    try:
        retraction = read(folder / file_name(meta, "deprecated.json"), Retraction)
    except FileNotFoundError:
        return Version(meta)
    return Version(meta, "deprecated", retraction)


@lru_cache(maxsize=8192)
def _meta_in(package: Path, written_at: int) -> Meta:
    try:
        with zipfile.ZipFile(package) as opened:
            return msgspec.json.decode(checked(opened.read("meta.json"), package.name), type=Meta)
    except NewerFormatError as error:
        raise Invalid(str(error)) from None
    except (zipfile.BadZipFile, KeyError, msgspec.DecodeError):
        raise Invalid(f"{package.name} is damaged; restore it from a backup, or move it out of the folder") from None
