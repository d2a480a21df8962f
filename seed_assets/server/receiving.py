"""An uploaded file, streamed to disk: the whole body of a request, or the one file of a form."""

import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from seed_assets.config.project import Project
from seed_assets.publishing.errors import Invalid, Refused, TooLarge
from seed_assets.storage import paths

_FORM_BYTES = 2**16  # what a form may add to its file
_ABANDONED_AFTER = 86_400


@dataclass(frozen=True)
class Upload:
    file: Path
    name: str  # as the sender gave it
    fields: dict[str, list[str]]  # of the query and the form

    def field(self, name: str) -> str:
        return self.fields.get(name, [""])[-1].strip()

    def flag(self, name: str) -> bool:
        return self.field(name).lower() in ("true", "1", "on", "yes")


class _WholeForm(MultiPartParser):
    """Starlette would take a form that stops in the middle of its file."""

    ended = False

    def on_end(self) -> None:
        self.ended = True

    async def parse(self) -> FormData:
        form = await super().parse()
        if not self.ended:
            for file in self._files_to_close_on_error:
                file.close()
            raise MultiPartException("It was cut short.")
        return form


def spool_dir(root: Path) -> Path:
    (folder := paths.state_dir(root) / "uploads").mkdir(parents=True, exist_ok=True)
    return folder


def sweep(root: Path) -> None:
    """Removes what a killed server was receiving. Anything newer may be another server's."""
    for folder in spool_dir(root).iterdir():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _ABANDONED_AFTER:
                shutil.rmtree(folder)


@asynccontextmanager
async def received(request: Request, project: Project) -> AsyncIterator[Upload]:
    """The file is gone afterwards, unless it has been moved. To be called once the caller is known to be allowed."""
    most = project.settings.limits.upload_bytes
    kind = request.headers.get("content-type", "").lower()
    is_form = kind.startswith("multipart/form-data")
    request.state.body_limit = most + _FORM_BYTES * is_form, "limits.upload_bytes"
    fields = {name: request.query_params.getlist(name) for name in request.query_params}
    with tempfile.TemporaryDirectory(dir=spool_dir(project.root)) as scratch:
        file, name = Path(scratch) / "upload", ""
        if is_form:
            name = await _from_form(request, file, fields)
        else:
            with file.open("wb") as target:
                async for block in request.stream():
                    await run_in_threadpool(target.write, block)
        if (size := file.stat().st_size) > most:
            raise TooLarge(f"the file is larger than {most:,} bytes (limits.upload_bytes)")
        if not size:
            raise Invalid("the file is empty")
        yield Upload(file, fields.get("filename", [name])[-1], fields)


async def _from_form(request: Request, file: Path, fields: dict[str, list[str]]) -> str:
    parser = _WholeForm(request.headers, request.stream(), max_files=1, max_fields=1100, max_part_size=_FORM_BYTES)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise Refused(f"the form cannot be read: {error.message}") from None
    try:
        name = None
        for key, value in form.multi_items():
            if isinstance(value, UploadFile):
                name = value.filename or ""
                with file.open("wb") as target:
                    await run_in_threadpool(shutil.copyfileobj, value.file, target, 2**20)
            else:
                fields.setdefault(key, []).append(value)
        if name is None:
            raise Invalid('the form has no file; send one as "file"')
        return name
    finally:
        await form.close()
