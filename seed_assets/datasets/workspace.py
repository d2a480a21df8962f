"""The place where one dataset is built: a scratch folder, and a DuckDB connection that reaches nothing else."""

import glob
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.settings import Settings
from seed_assets.errors import DatasetError
from seed_assets.storage import paths, sql, views
from seed_assets.storage.files import replacing, scratch
from seed_assets.storage.warehouse import columns_of
from seed_assets.wording import gist

_Result = TypeVar("_Result")

_MEMORY = 2**30  # beyond this DuckDB works on disk
_MEMORY_OF_A_THREAD = 2**28


@dataclass(frozen=True)
class Workspace:
    """Working tables are in the schema `work`, where no name of the user's can meet them."""

    db: duckdb.DuckDBPyConnection
    folder: Path

    def run(self, statement: str) -> None:
        self.db.execute(statement)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.db.execute(query).fetchall()

    def row(self, query: str) -> tuple[Any, ...]:
        return self.rows(query)[0]

    def records(self, query: str) -> list[dict[str, Any]]:
        found = self.db.execute(query)
        names = [column[0] for column in found.description]
        return [dict(zip(names, row, strict=True)) for row in found.fetchall()]

    def types(self, relation: str) -> dict[str, str]:
        return columns_of(self.db, relation)

    def table(self, name: str, query: str) -> str:
        self.run(f"CREATE OR REPLACE TABLE work.{name} AS {query}")
        return f"work.{name}"

    def snapshot(self, file: Path, name: str) -> str | None:
        """A stored table as it is now, whatever replaces it during the build. None if there is no such file."""
        copy = self._copy(name)
        try:
            os.link(file.resolve(), copy)
        except FileNotFoundError:
            return None
        except OSError:
            shutil.copyfile(file, copy)
        return views.scan(copy)

    def metadata(self, snapshot: str, key: str) -> bytes | None:
        """What the writer of a table noted in its file, by the name that the snapshot was taken under."""
        file = sql.text(glob.escape(str(self._copy(snapshot))))
        noted = self.rows(f"SELECT value FROM parquet_kv_metadata({file}) WHERE key = {sql.text(key)}")
        return noted[0][0] if noted else None

    def write(self, query: str, name: str, options: str) -> Path:
        self.run(f"COPY ({query}) TO {sql.text(self.folder / name)} ({options})")
        return self.folder / name

    @contextmanager
    def meanwhile(self, job: Callable[["Workspace"], _Result]) -> Iterator[Future[_Result]]:
        """Runs the job during the block, as every query leaves cores idle while it is planned and while it ends."""
        with self.db.cursor() as db, ThreadPoolExecutor(1) as thread:
            yield thread.submit(job, Workspace(db, self.folder))

    def _copy(self, snapshot: str) -> Path:
        return self.folder / f"{snapshot}.parquet"


def workspace(project: Project, dataset: Dataset) -> AbstractContextManager[Workspace]:
    """For the holder of the dataset's lock."""
    return workspace_in(paths.state_dir(project.root) / "builds" / dataset.name, project.settings, dataset.timezone)


@contextmanager
def workspace_in(parent: Path, settings: Settings, timezone: str) -> Iterator[Workspace]:
    memory = max(_MEMORY_OF_A_THREAD, min(_MEMORY, (settings.memory or 2 * _MEMORY) // 2))
    threads = min(settings.workers or os.cpu_count() or 1, memory // _MEMORY_OF_A_THREAD)
    with scratch(parent) as folder, sql.connect(timezone) as db:
        db.execute(f"""
                SET memory_limit = '{memory}B'; SET threads = {threads}; SET enable_external_file_cache = false;
                SET temp_directory = {sql.text(folder / "spill")};
                SET allowed_directories = [{sql.text(folder)}, {sql.text(glob.escape(str(folder)))}];
                CREATE SCHEMA work""")
        sql.seal(db)
        yield Workspace(db, folder)


@contextmanager
def explaining(what: str) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise DatasetError(f"{what} ran out of memory or of room on the disk: {gist(error)}") from None
    except duckdb.PermissionException:
        raise DatasetError(f"{what} failed: SQL in the config may read its inputs, but no file or address") from None
    except (duckdb.Error, OSError) as error:
        raise DatasetError(f"{what} failed: {gist(error)}") from None


def move(file: Path, target: Path) -> None:
    with replacing(target) as draft:
        shutil.move(file, draft)
