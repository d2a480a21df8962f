"""DuckDB connections, and the one place where names and paths are quoted."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

if TYPE_CHECKING:
    import polars as pl


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def text(value: str | Path) -> str:
    """A literal, for the statements that take no parameters, such as a view's."""
    return "'" + str(value).replace("'", "''") + "'"


def connect(timezone: str = "UTC") -> duckdb.DuckDBPyConnection:
    """In memory, and never downloading an extension."""
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False})
    with suppress(duckdb.InvalidInputException):  # a notebook without ipywidgets has no bar to turn off
        db.execute("SET enable_progress_bar = false")
    db.execute(f"SET GLOBAL TimeZone = {text(timezone)}")
    return db


def borrow(timezone: str = "UTC", *, sealed: bool = False) -> duckdb.DuckDBPyConnection:
    """For queries that create and set nothing: starting a database takes longer than most of those do."""
    return _shared(os.getpid(), timezone, sealed).cursor()


@cache
def _shared(process: int, timezone: str, sealed: bool) -> duckdb.DuckDBPyConnection:
    """By process, as its threads do not survive a fork."""
    db = connect(timezone)
    if sealed:
        seal(db)
    return db


def seal(db: duckdb.DuckDBPyConnection) -> None:
    """Before SQL from config runs: from here on the connection reaches no file and no network."""
    db.execute("SET enable_external_access = false; SET lock_configuration = true")


class _Stream:
    """Shows nothing but the Arrow C stream: given a polars frame or a relation itself, either side asks for pyarrow."""

    def __init__(self, table: "pl.DataFrame | duckdb.DuckDBPyRelation") -> None:
        self._table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)


def register(db: duckdb.DuckDBPyConnection, view: str, rows: "pl.DataFrame") -> None:
    """Makes a frame readable under a name, without a copy."""
    db.register(view, _Stream(rows))


def frame(relation: duckdb.DuckDBPyRelation) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(_Stream(relation))
