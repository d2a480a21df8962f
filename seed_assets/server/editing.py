"""Adds, changes and removes the files of sources, each time after the loader has passed the result."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from seed_assets.config.loading import load_project, source_paths
from seed_assets.config.secrets import redact
from seed_assets.config.syntax import TOO_DEEP, UnreadableError, compose, text_of
from seed_assets.config.values import checked_name
from seed_assets.publishing.errors import Conflict, Forbidden, Invalid, NotFound
from seed_assets.server.permissions import Caller
from seed_assets.storage import locks
from seed_assets.storage.files import replacing


def as_yaml(config: Mapping[str, Any]) -> str:
    try:
        return yaml.safe_dump(config, allow_unicode=True, sort_keys=False, width=1000)
    except RecursionError:
        raise Invalid(TOO_DEEP) from None


def read(caller: Caller, id: str) -> str:
    """As it was typed, but for any credential that stands in the file itself."""
    caller.must_have("admin")
    return "\n".join(map(redact, _text(_file_of(caller, id)).split("\n")))


def stated_id(text: str, otherwise: str | None = None) -> str:
    try:
        node = compose(text)
    except UnreadableError as error:
        raise Invalid(f"line {error.line}: {error.message}") from None
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value == "task_id" and isinstance(value.value, str):
            return value.value
    if otherwise is None:
        raise Invalid('a new source needs "task_id", its name')
    return otherwise


def save(caller: Caller, id: str, text: str, *, replace: bool) -> bool:
    """Gives whether the source is new."""
    caller.must_have("admin")
    root = caller.root
    try:
        checked_name(id)
    except ValueError as error:
        raise Invalid(f"task_id: {error}") from None
    with locks.holding(root, "config"):
        old = source_paths(root).get(id)
        path = _inside(root, old or root / "config" / "sources" / f"{id}.yaml")
        if path.exists() and not (old and replace):
            raise Conflict(f"{path.relative_to(root)} is there already")
        if old:
            # A line that `read` masked, and that came back untouched, still means what the file says.
            typed = {redact(line): line for line in _text(old).split("\n")}
            text = "\n".join(typed.get(line, line) for line in text.split("\n"))
        if mistakes := _mistakes_with(root, path, text):
            raise Invalid("\n".join(mistakes))
        if stated_id(text, path.stem) != id:
            advice = "to rename a source, add a new one and delete this one"
            raise Invalid(f'{path.relative_to(root).as_posix()}:1: "task_id" must be {id}; {advice}')
        with caller.doing("change_source" if old else "create_source", id), replacing(path) as draft:
            draft.touch(old.stat().st_mode & 0o777 if old else 0o666)
            draft.write_bytes(text.encode())
    return not old


def delete(caller: Caller, id: str) -> None:
    """What it collected stays under data/."""
    caller.must_have("admin")
    with locks.holding(caller.root, "config"):
        path = _inside(caller.root, _file_of(caller, id))
        if mistakes := _mistakes_with(caller.root, path, None):
            raise Conflict("\n".join([f"{id} is still needed. Without it:", *mistakes]))
        with caller.doing("delete_source", id):
            path.unlink()


def _file_of(caller: Caller, id: str) -> Path:
    if not (path := source_paths(caller.root).get(id)):
        raise NotFound(f'there is no source "{id}"')
    return path


def _text(path: Path) -> str:
    try:
        return text_of(path).replace("\r\n", "\n")
    except UnreadableError as error:
        raise Conflict(f"{path.name}:{error.line}: {error.message}") from None


def _inside(root: Path, path: Path) -> Path:
    if not path.resolve().is_relative_to((root / "config" / "sources").resolve()):
        raise Forbidden(f"{path.relative_to(root)} is a link to a file outside config/sources; edit that file itself")
    return path


def _mistakes_with(root: Path, path: Path, text: str | None) -> list[str]:
    """The file's own, and those that it would bring about in others."""
    own = re.escape(path.relative_to(root).as_posix()) + r":\d"
    before = set(map(str, load_project(root).errors))
    with tempfile.TemporaryDirectory() as scratch:
        (draft := Path(scratch) / path.name).write_bytes((text or "").encode())
        errors = map(str, load_project(root, {path: None if text is None else draft}).errors)
    return [error for error in errors if error not in before or re.match(own, error)]
