"""A project's folder to its checked config."""

import os
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from seed_assets.config import cluster, secrets
from seed_assets.config.access import ApiKey, Basic, Bearer, FormLogin, OAuth2
from seed_assets.config.checking.crawl_mistakes import crawl_mistakes
from seed_assets.config.checking.explaining import explain, unknown_key
from seed_assets.config.checking.field_mistakes import field_mistakes
from seed_assets.config.checking.linking import Entry, link
from seed_assets.config.checking.request_mistakes import request_mistakes
from seed_assets.config.dataset import WORKED_OUT, Dataset
from seed_assets.config.document import Document
from seed_assets.config.mistakes import Mistake
from seed_assets.config.project import Project
from seed_assets.config.queries import SqlReader
from seed_assets.config.reading import read_document
from seed_assets.config.root import project_root
from seed_assets.config.rule import ParseRule
from seed_assets.config.settings import Settings
from seed_assets.config.source import Source
from seed_assets.config.values import Model
from seed_assets.errors import ConfigError

M = TypeVar("M", bound=Model)
R = TypeVar("R", bound=ParseRule)

_SUFFIXES = (".yaml", ".yml")


def load_project(root: Path | None = None, edits: Mapping[Path, Path | None] | None = None) -> Project:
    """A file with mistakes, and whatever depends on it, is left out; its errors are in `Project.errors`.

    `edits` tries out changes to sources: for a source's file, another to read in its place, or None to do without it.
    """
    root = project_root(root)
    try:
        require_project(root)
        variables = variables_of(root)
    except ConfigError as error:
        return Project(root, Settings(), {}, {}, (error,))

    def read(paths: list[Path], stand_ins: Mapping[Path, Path | None] | None = None) -> list[Document]:
        files = {path: path for path in paths} | dict(stand_ins or {})
        return [
            read_document(file, path.relative_to(root).as_posix(), variables) for path, file in files.items() if file
        ]

    settings_files = read(_settings_paths(root))
    source_files = read(_paths_in(root / "config" / "sources"), edits)
    dataset_files = read(_paths_in(root / "config" / "datasets"))
    settings = (_validated(Settings, settings_files[0], {}) if settings_files else None) or Settings()
    for second in settings_files[1:]:
        second.mistakes.append(Mistake((), "config/settings.yaml is there too; keep one of the two"))
    with closing(SqlReader()) as sql:
        source_entries = _by_name([_source(root, document, settings, sql) for document in source_files], "task_id")
        dataset_entries = _by_name([_dataset(document, settings) for document in dataset_files], "name")
        implied = _implied_datasets(source_entries, dataset_entries, settings)
        sources, datasets = link(source_entries, dataset_entries | implied, sql)
    documents = [*settings_files, *source_files, *dataset_files, *(entry.document for entry in implied.values())]
    errors = tuple(error for document in documents for error in document.errors())
    if any(document.mistakes for document in settings_files):
        return Project(root, settings, {}, {}, errors)
    cluster.loaded[root] = settings.cluster
    return Project(root, settings, sources, datasets, errors)


def source_paths(root: Path) -> dict[str, Path]:
    """The file of each source, whether or not it has mistakes."""
    found = reversed(_paths_in(root / "config" / "sources"))
    return {_stated(read_document(path, path.name, {}), "task_id") or path.stem: path for path in found}


def source_file(root: Path, id: str) -> str:
    """The file of a source that has loaded, relative to the project."""
    documents = (read_document(p, p.relative_to(root).as_posix(), {}) for p in _paths_in(root / "config" / "sources"))
    return next(found.label for found in documents if (_stated(found, "task_id") or Path(found.label).stem) == id)


def _is_project(folder: Path) -> bool:
    return any((folder / "config" / kind).is_dir() for kind in ("sources", "datasets")) or bool(_settings_paths(folder))


def require_project(root: Path) -> None:
    if not _is_project(root):
        above = next(filter(_is_project, root.parents), None)
        advice = f"the project is {above}" if above else "`seed init` makes one, and SEED_HOME names one elsewhere"
        raise ConfigError(f"{root} is not a project, as it has no config/sources folder; {advice}")


def _settings_paths(root: Path) -> list[Path]:
    return [path for suffix in _SUFFIXES if (path := root / f"config/settings{suffix}").exists()]


def _paths_in(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES)
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def variables_of(root: Path) -> Mapping[str, str]:
    if not (root / ".env").is_file():
        return os.environ
    from dotenv import dotenv_values

    try:
        written = dotenv_values(root / ".env", interpolate=False, encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "save the file as UTF-8"
        raise ConfigError(f".env:1: cannot be read: {reason}") from None
    return {name: value for values in (written, os.environ) for name, value in values.items() if value}


def _validated(model: type[M], document: Document, defaults: dict[str, Any], root: Path | None = None) -> M | None:
    if document.data is None:
        return None
    data = document.data | {key: value for key, value in defaults.items() if document.data.get(key) is None}
    try:
        made = model.model_validate(data, by_name=False, context={"root": root})
    except ValidationError as error:
        # A value that could not be read has had its say.
        told = {mistake.where for mistake in document.mistakes}
        for mistake in explain(error, model, data):
            if mistake.where in (("task_id",), ("name",)) and mistake.where not in document.lines:
                message = mistake.message.partition(": ")[2]
                mistake = Mistake((), f'{message}; rename the file, or set "{mistake.where[0]}"')
            if mistake.where not in told:
                document.mistakes.append(mistake)
        return None
    return None if document.mistakes else made


def _stated(document: Document, key: str) -> str | None:
    """Also from a file that is not valid YAML, lest its dataset be built without it."""
    if document.data is None:
        match = re.search(rf"""^\s*{key}:\s*["']?(\w+)""", document.text, re.MULTILINE)
        return match[1] if match and (key != "name" or match[0][0] == "n") else None
    value = document.data.get(key)
    return value if isinstance(value, str) else None


def _source(root: Path, document: Document, settings: Settings, sql: SqlReader) -> Entry[Source]:
    source = _validated(Source, document, {"task_id": Path(document.label).stem, "timezone": settings.timezone}, root)
    if source:
        _remember_credentials(source)
        document.mistakes += [*request_mistakes(source), *crawl_mistakes(source), *field_mistakes(source, sql)]
        if settings.synonyms:
            source = source.model_copy(update={"parse_rule": _with_synonyms(source.parse_rule, settings)})
    return Entry(document, source, _stated(document, "target_dataset"))


def _dataset(document: Document, settings: Settings) -> Entry[Dataset]:
    document.mistakes += [unknown_key((key,), Dataset) for key in WORKED_OUT if key in (document.data or ())]
    defaults = {"name": Path(document.label).stem, "timezone": settings.timezone}
    return Entry(document, _validated(Dataset, document, defaults))


def _by_name(entries: list[Entry[M]], key: str) -> dict[str, Entry[M]]:
    """Names that differ only in case would be one table, and on some systems one folder."""
    named: dict[str, tuple[str, Entry[M]]] = {}
    for entry in entries:
        name = _stated(entry.document, key) or Path(entry.document.label).stem
        taken, first = named.setdefault(name.lower(), (name, entry))
        if first is not entry:
            entry.document.mistakes.append(Mistake((key,), f'"{taken}" is already the name of {first.document.label}'))
            named[name.lower()] = taken, replace(first, model=None)
            # Under a name that nothing reads, it still holds back its target_dataset.
            named[entry.document.label] = entry.document.label, replace(entry, model=None)
    return dict(named.values())


def _implied_datasets(
    sources: Mapping[str, Entry[Source]], datasets: Mapping[str, Entry[Dataset]], settings: Settings
) -> dict[str, Entry[Dataset]]:
    """Those with no file of their own. Their mistakes are shown at the first `target_dataset` that names them."""
    implied = {}
    spellings = {name.lower(): name for name in datasets}
    for entry in sources.values():
        if not (name := entry.target_dataset):
            continue
        if (other := spellings.setdefault(name.lower(), name)) != name:
            message = f'"{name}" differs from the dataset "{other}" only in case; spell them alike'
            entry.document.mistakes.append(Mistake(("target_dataset",), message))
        elif name not in datasets and name not in implied:
            dataset = Dataset(name=name, timezone=settings.timezone) if entry.model else None
            implied[name] = Entry(replace(entry.document, mistakes=[]), dataset)
    return implied


def _with_synonyms(rule: R, settings: Settings) -> R:
    fields = tuple(
        field.model_copy(update={"synonyms": (*field.synonyms, *settings.synonyms.get(field.name, ()))})
        for field in rule.fields
    )
    return rule.model_copy(update={"fields": fields, "detail": rule.detail and _with_synonyms(rule.detail, settings)})


def _remember_credentials(source: Source) -> None:
    match source.auth:
        case Bearer(token=token):
            secrets.remember(token, "token")
        case Basic(username=username, password=password):
            secrets.remember_login(username, password)
        case ApiKey(value=value):
            secrets.remember(value, "api_key")
        case OAuth2() as auth:
            secrets.remember(auth.client_secret or "", "client_secret")
            secrets.remember(auth.refresh_token or "", "refresh_token")
            secrets.remember_login(auth.client_id, auth.client_secret or "")
        case FormLogin() as login:
            secrets.remember_in_url(login.url)
            for name, value in login.fields.items():
                if secrets.names_a_credential(name):
                    secrets.remember(value, "password")
    for url in (*source.url, *source.proxy):
        secrets.remember_in_url(url)
    for name, value in source.headers.items():
        secrets.remember_if_credential(value, name)
    for name, values in (source.params | source.form).items():
        for value in values:
            secrets.remember_if_credential(value, name)
