"""What a caller does with published datasets, from a page or the API alike."""

import logging
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from starlette.responses import FileResponse

from seed_assets.publishing import access, packages, releasing, uploads, versions
from seed_assets.publishing.access import Access
from seed_assets.publishing.errors import Invalid, NotFound
from seed_assets.publishing.meta import Meta
from seed_assets.publishing.versions import Version
from seed_assets.server.permissions import Caller
from seed_assets.server.receiving import Upload
from seed_assets.storage import paths

_log = logging.getLogger(__name__)


class Download(FileResponse):
    chunk_size = 2**20  # each read is a trip to another thread


def latest_metas(caller: Caller) -> list[Meta]:
    metas = []
    for name in caller.datasets():
        try:
            metas += [version.meta for version in [versions.latest(caller.root, name)] if version]
        except Invalid as error:  # one damaged package must not take the others off the shelf
            _log.error("%s", error)
    return metas


def released(caller: Caller, dataset: str) -> list[Version]:
    caller.must_see(dataset)
    return versions.released(caller.root, dataset)


def find(caller: Caller, dataset: str, version: str) -> Version:
    caller.must_see(dataset)
    return versions.find(caller.root, dataset, version)


def held(caller: Caller, dataset: str) -> Version:
    caller.must_own(dataset)
    if not (found := versions.held(caller.root, dataset)):
        raise NotFound(f"{dataset} has no held version")
    return found


def review_queue(caller: Caller) -> list[Version]:
    return [found for name in caller.datasets() if caller.owns(name) and (found := versions.held(caller.root, name))]


def download(caller: Caller, dataset: str, version: str, delta: bool = False) -> Download:
    meta = find(caller, dataset, version).meta
    path = (versions.delta_path if delta else versions.package_path)(caller.root, meta)
    if not path.is_file():
        raise NotFound(f"{path.name} has been removed")
    return Download(path, filename=path.name, headers={"x-version": meta.version})


def deprecate(caller: Caller, dataset: str, version: str, reason: str) -> Version:
    caller.must_manage(dataset)
    return releasing.deprecate(caller.project, dataset, version, reason, caller.token.actor)


def release(caller: Caller, dataset: str, sha256: str | None) -> Version:
    caller.must_manage(dataset)
    return releasing.release(caller.project, dataset, sha256, caller.token.actor)


def reject(caller: Caller, dataset: str, sha256: str | None) -> None:
    caller.must_manage(dataset)
    releasing.reject(caller.project, dataset, sha256, caller.token.actor)


def share(caller: Caller, dataset: str, teams: Sequence[str]) -> Access:
    caller.must_manage(dataset)
    before = caller.access(dataset).visible_scope
    with caller.doing("share", dataset, visible_scope=access.checked_teams(teams), before=before):
        return access.set_access(caller.project, dataset, visible_scope=teams)


def publish(caller: Caller, dataset: str, version: str, package: Path, teams: Sequence[str] | None) -> Version:
    caller.must_publish(dataset)
    return uploads.accept_package(
        caller.project,
        dataset,
        version,
        package,
        team=caller.team,
        admin=caller.is_admin,
        visible_scope=teams,
        by=caller.token.actor,
    )


def publish_upload(caller: Caller, upload: Upload) -> Version:
    """What the sender leaves out is taken from the package's `meta.json`."""
    stated = _meta_in(upload.file)
    dataset, version = upload.field("resource_id") or stated.resource_id, upload.field("version") or stated.version
    if not (dataset and version):
        raise Invalid("send resource_id and version with the package, or JSON as Content-Type: application/json")
    teams = names_in(*upload.fields["visible_scope"]) if "visible_scope" in upload.fields else None
    return publish(caller, dataset, version, upload.file, teams)


def names_in(*texts: str) -> list[str]:
    """Each text is names between commas, or a JSON list of them."""
    names: list[str] = []
    for text in texts:
        try:
            names += msgspec.json.decode(text, type=list[str]) if text.startswith("[") else re.split("[,，]", text)
        except msgspec.DecodeError:
            raise Invalid("write names between commas, or as a JSON list") from None
    return [name.strip() for name in names if name.strip()]


def posted_package(caller: Caller, dataset: str, file_path: str) -> Path:
    """All teams share the inbox, and publishing a file under a name of one's own is a way to read it."""
    caller.must_publish(dataset)
    file = uploads.inbox_file(caller.root, file_path)
    hidden = [id for id in caller.project.sources if not caller.runs_source(id)]
    named = _meta_in(file).resource_id
    if any(file.is_relative_to(paths.inbox_dir(caller.root, id).resolve()) for id in hidden) or (
        caller.exists(named) and not caller.sees(named)
    ):
        raise Invalid("file_path must name a package of your own team in data/inbox/")
    return file


def _meta_in(package: Path) -> Meta:
    with suppress(Exception), zipfile.ZipFile(package) as opened, opened.open("meta.json") as meta:
        return packages.read_meta(meta.read(2**22))
    return Meta()  # what is wrong with it is said when it is unpacked
