"""`data/warehouse.duckdb`: views over the stored files, in a file that is swapped in whole so that no reader blocks."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import duckdb
import msgspec

from seed_assets.config.project import Project
from seed_assets.errors import SeedError
from seed_assets.storage import locks, paths, sql, views
from seed_assets.storage.files import replacing, write_whole

_SCHEMAS = ("sources", "summaries", "raw", "quality")

Stamp = tuple[int, int, int]
Keys = dict[str, tuple[str, ...]]


class _Contents(msgspec.Struct, frozen=True):
    """What the warehouse was last made from: comparing with it opens no database."""

    stamp: Stamp | None = None
    sources: Keys = {}
    datasets: Keys = {}
    declared: dict[str, dict[str, str]] = {}  # each source's columns, for as long as it has stored nothing
    files: dict[str, tuple[Stamp, dict[str, str]]] = {}  # each with its columns
    views: dict[str, str] = {}


def dataset_table(root: Path, dataset: str, table: str = "rows") -> Path:
    """`table` is rows, summary, holes or withheld."""
    return paths.dataset_dir(root, dataset) / f"{table}.parquet"


def columns_of(db: duckdb.DuckDBPyConnection, table: str) -> dict[str, str]:
    relation = db.sql(f"FROM {table}")
    return dict(zip(relation.columns, map(str, relation.types), strict=True))


def fields_in(columns: Mapping[str, str]) -> dict[str, str]:
    return {column: kind for column, kind in columns.items() if not column.startswith("_")}


def refresh(project: Project) -> None:
    """Makes the warehouse match the stored files, redoing only the views that differ."""
    root = project.root
    target, record = paths.warehouse(root), paths.state_dir(root) / "warehouse.json"
    with locks.holding(root, "warehouse"):
        try:
            before = msgspec.json.decode(record.read_bytes(), type=_Contents)
        except (FileNotFoundError, msgspec.DecodeError):
            before = _Contents()
        now = _survey(project, before)
        untouched = before.stamp is not None and before.stamp == stamp(target) and not _log(target).exists()
        if not untouched or now.views != before.views:
            _swap(target, now.views, before.views if untouched else dict.fromkeys(before.views, ""))
        now = msgspec.structs.replace(now, stamp=stamp(target))
        if now != before:
            write_whole(record, msgspec.json.encode(now))


def connect(root: Path | None = None) -> duckdb.DuckDBPyConnection:
    """Read-only, and in the project's time zone."""
    from seed_assets.config.loading import load_project

    if root is None and not os.environ.get("SEED_HOME"):  # a notebook often lies in a folder of the project
        root = next(
            (folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / "config" / "sources").is_dir()), None
        )
    project = load_project(root)
    target = paths.warehouse(project.root)
    if not target.exists() and not paths.state_dir(project.root).exists():
        raise SeedError(f"nothing has been collected in {project.root} yet; `seed run` makes data/warehouse.duckdb")
    with contextlib.suppress(OSError):  # someone who may only read the project gets the warehouse as it stands
        refresh(project)
    # Attached, because `duckdb.connect(path)` would hand back the file that this process opened first.
    db = sql.connect(project.settings.timezone)
    try:
        db.execute(f"ATTACH {sql.text(target)} AS warehouse (READ_ONLY); USE warehouse")
    except duckdb.Error as error:
        db.close()
        raise SeedError(f"data/warehouse.duckdb cannot be opened; close whatever writes to it: {error}") from error
    return db


def _survey(project: Project, before: _Contents) -> _Contents:
    root = project.root
    sources = {id: source.key for id, source in project.sources.items()}
    datasets = {name: dataset.key for name, dataset in project.datasets.items()}
    declared = {id: views.declared_types(source) for id, source in project.sources.items()}
    if project.errors:  # what is missing may only be broken for the moment
        sources, datasets, declared = before.sources | sources, before.datasets | datasets, before.declared | declared
    tables = [
        *(paths.source_table(root, id) for id in sources),
        *(dataset_table(root, name, table) for name in datasets for table in ("rows", "summary", "holes")),
    ]
    files = dict(_described(tables, before))
    columns = {Path(file): found for file, (_, found) in files.items()}
    made = {
        **dict(_source_views(root, sources, columns, declared)),
        **dict(_dataset_views(root, datasets, columns)),
        "quality.issues": views.union(_issues(root, sources, datasets, columns)),
        "quality.holes": views.union(_holes(root, datasets, columns)),
        "raw.responses": _responses(root),
    }
    return _Contents(None, sources, datasets, declared, files, made)


def _described(tables: Sequence[Path], before: _Contents) -> Iterator[tuple[str, tuple[Stamp, dict[str, str]]]]:
    for table in tables:
        known = before.files.get(str(table))
        if not (current := stamp(table)):
            continue
        if not known or known[0] != current:
            try:
                with sql.borrow() as db:
                    known = current, columns_of(db, views.scan(table))
            except duckdb.Error:  # a damaged file fails the runs that need it, not those of its neighbours
                continue
        yield str(table), known


def _source_views(
    root: Path, sources: Keys, columns: Mapping[Path, dict[str, str]], declared: Mapping[str, dict[str, str]]
) -> Iterator[tuple[str, str]]:
    for id, key in sources.items():
        view, table = f"sources.{sql.name(id)}", paths.source_table(root, id)
        if found := columns.get(table):
            query = views.source_view(views.scan(table), fields_in(found), _within(key, found))
            yield view, _typed(query, found)
        else:
            yield view, views.source_view(views.unstored(declared[id]), declared[id], ())


def _dataset_views(root: Path, datasets: Keys, columns: Mapping[Path, dict[str, str]]) -> Iterator[tuple[str, str]]:
    for name in datasets:
        rows, summary = dataset_table(root, name), dataset_table(root, name, "summary")
        shown, figures = views.empty(views.FLAGS), views.empty({"scope": "VARCHAR", "field": "VARCHAR"} | views.FIGURES)
        if found := columns.get(rows):
            shown = _typed(views.dataset_view(views.scan(rows), fields_in(found)), found)
        if found := columns.get(summary):
            figures = _typed(f"SELECT {', '.join(map(sql.name, fields_in(found)))} FROM {views.scan(summary)}", found)
        yield f"main.{sql.name(name)}", shown
        yield f"summaries.{sql.name(name)}", figures


def _issues(root: Path, sources: Keys, datasets: Keys, columns: Mapping[Path, dict[str, str]]) -> Iterator[str]:
    yield views.empty(views.ISSUES)
    for id, key in sources.items():
        if found := columns.get(table := paths.source_table(root, id)):
            yield views.source_issues(id, views.scan(table), _within(key, found))
        if (notes := paths.source_notes(root, id)).exists():
            yield views.source_notes(id, views.scan(notes))
    for name, key in datasets.items():
        if found := columns.get(table := dataset_table(root, name)):
            yield views.dataset_issues(name, views.scan(table), _within(key, found))


def _holes(root: Path, datasets: Keys, columns: Mapping[Path, dict[str, str]]) -> Iterator[str]:
    """`first` and `last` have the type of the datasets' `time`, or are text if those differ."""
    tables = [table for name in datasets if (table := dataset_table(root, name, "holes")) in columns]
    kinds = {columns[table]["first"] for table in tables}
    kind = kinds.pop() if len(kinds) == 1 else "VARCHAR"
    yield views.empty(views.HOLES | {"first": kind, "last": kind})
    for table in tables:
        yield f"SELECT * REPLACE (first::{kind} AS first, last::{kind} AS last) FROM {views.scan(table)}"


def _responses(root: Path) -> str:
    archive, files = root / "data" / "raw", "*/*.parquet"
    if not any(archive.glob(files)):
        return views.empty(views.RESPONSES)
    return f"SELECT * EXCLUDE (body) FROM {views.scan(archive, files)}"


def _within(key: Sequence[str], columns: Mapping[str, str]) -> list[str]:
    """The config may be newer than the table."""
    return [field for field in key if field in columns]


def _typed(query: str, columns: Mapping[str, str]) -> str:
    """A view records its columns' types, so it must be made again when they change."""
    return f"{query} -- {' '.join(fields_in(columns).values())!r}"


def _swap(target: Path, wanted: Mapping[str, str], held: Mapping[str, str]) -> None:
    with replacing(target) as draft:
        try:
            # From a copy, which keeps the other views and any table that a user has added.
            shutil.copyfile(target, draft)
            if _log(target).exists():
                shutil.copyfile(_log(target), _log(draft))
            _update(draft, wanted, held)
        except (FileNotFoundError, duckdb.Error):
            draft.unlink(missing_ok=True)
            _log(draft).unlink(missing_ok=True)
            _update(draft, wanted, {})
        finally:
            _log(draft).unlink(missing_ok=True)
        _log(target).unlink(missing_ok=True)  # beside another file it would stop every reader


def _update(file: Path, wanted: Mapping[str, str], held: Mapping[str, str]) -> None:
    with sql.connect() as db:
        # An early storage version, so that a notebook with an older DuckDB opens the file too.
        db.execute(f"ATTACH {sql.text(file)} AS warehouse (STORAGE_VERSION 'v1.2.0'); USE warehouse; BEGIN")
        for schema in _SCHEMAS:
            db.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        for view in held.keys() - wanted.keys():
            db.execute(f"DROP VIEW IF EXISTS {view}")
        for view, query in wanted.items():
            if held.get(view) != query:
                # Binding the issues would open the file of every source.
                options = "WITH (defer_binding)" if view == "quality.issues" else ""
                db.execute(f"CREATE OR REPLACE VIEW {view} {options} AS {query}")
        db.execute("COMMIT; CHECKPOINT warehouse")


def _log(database: Path) -> Path:
    return database.with_name(f"{database.name}.wal")


def stamp(file: Path) -> Stamp | None:
    try:
        stat = file.stat()
    except FileNotFoundError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
