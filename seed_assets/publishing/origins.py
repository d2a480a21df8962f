"""The two places that packages are pulled from: a folder, and a server."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

import msgspec

from seed_assets.errors import SeedError
from seed_assets.publishing import versions
from seed_assets.publishing.errors import Invalid, NotFound, TooLarge
from seed_assets.publishing.meta import Meta
from seed_assets.publishing.packages import read_meta

if TYPE_CHECKING:
    import requests

Part = Literal["download", "delta"]


class Origin(Protocol):
    def listing(self) -> list[tuple[Meta, str]]:
        """Each version with its state."""

    def fetch(self, meta: Meta, part: Part, target: Path, most_bytes: int) -> None: ...


def origin_at(place: str, dataset: str, token: str | None) -> Origin:
    """`place` is a server's URL, a project, its packages folder, or the dataset's folder in that."""
    versions.checked_name(dataset)
    if place.lower().startswith(("http://", "https://")):
        return _Server(f"{place.rstrip('/')}/api/datasets/{dataset}/versions", dataset, token)
    start = Path(place).expanduser()
    for folder in (versions.folder_of(start, dataset), start / dataset, start):
        if versions.numbers_in(folder, dataset):
            return _Folder(folder, dataset)
    raise NotFound(f"{place} holds no package of {dataset}")


@dataclass(frozen=True)
class _Folder:
    folder: Path
    dataset: str

    def listing(self) -> list[tuple[Meta, str]]:
        found = versions.versions_in(self.folder, self.dataset)
        return [(read_meta(msgspec.json.encode(version.meta)), version.state) for version in found]

    def fetch(self, meta: Meta, part: Part, target: Path, most_bytes: int) -> None:
        file = self.folder / versions.file_name(meta, "zip" if part == "download" else "delta.json")
        if not file.exists():
            raise NotFound(f"{file.name} is missing")
        if file.stat().st_size > most_bytes:
            raise TooLarge(f"{file.name} is larger than {most_bytes:,} bytes")
        shutil.copyfile(file, target)


@dataclass(frozen=True)
class _Server:
    url: str
    dataset: str
    token: str | None

    def listing(self) -> list[tuple[Meta, str]]:
        with self._get("", stream=False) as reply:
            try:
                entries = msgspec.json.decode(reply.content, type=list[dict[str, object]])
            except msgspec.DecodeError:
                raise Invalid(f"{self.url} did not answer with a list of versions") from None
        listed = [(read_meta(msgspec.json.encode(entry)), str(entry.get("state", "published"))) for entry in entries]
        for meta, _ in listed:
            versions.parse_version(meta.version)
        return listed

    def fetch(self, meta: Meta, part: Part, target: Path, most_bytes: int) -> None:
        import requests

        with self._get(f"/{meta.version}/{part}", stream=True) as reply, target.open("wb") as file:
            try:
                for block in reply.iter_content(2**20):
                    if file.tell() + len(block) > most_bytes:
                        raise TooLarge(f"the {part} of {meta.version} is larger than {most_bytes:,} bytes")
                    file.write(block)
            except requests.RequestException:
                raise SeedError(f"the {part} of {meta.version} broke off; pull again") from None

    def _get(self, path: str, stream: bool) -> "requests.Response":
        import requests

        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {self.token}"
            return request

        try:
            # As `auth`, since an entry in ~/.netrc would replace a plain header.
            reply = requests.get(self.url + path, auth=sign if self.token else None, stream=stream, timeout=(10, 60))
        except (requests.RequestException, ValueError) as error:
            raise SeedError(f"{self.url} cannot be reached ({type(error).__name__})") from None
        if reply.status_code == 200:
            return reply
        reply.close()
        if reply.status_code == 404:
            raise NotFound(f"{self.url}{path} is not there, or this token's team may not see {self.dataset}")
        advice = "; give a valid token in SEED_TOKEN or --token" if reply.status_code in (401, 403) else ""
        raise SeedError(f"{self.url}{path} answered {reply.status_code}{advice}")
