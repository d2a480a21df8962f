"""DuckDB connections, and the one place where names and paths are quoted."""

from pathlib import Path

import duckdb


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def text(value: str | Path) -> str:
    """A literal, for the statements that take no parameters, such as a view's."""
    return "'" + str(value).replace("'", "''") + "'"


def connect(timezone: str = "UTC") -> duckdb.DuckDBPyConnection:
    """In memory, and never downloading an extension."""
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False})
    db.execute("SET enable_progress_bar = false")
    db.execute(f"SET GLOBAL TimeZone = {text(timezone)}")
    return db


def seal(db: duckdb.DuckDBPyConnection) -> None:
    """Before SQL from config runs: from here on the connection reaches no file and no network."""
    db.execute("SET enable_external_access = false; SET lock_configuration = true")
