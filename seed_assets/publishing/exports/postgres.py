"""Replaces the rows of one Postgres table, in one transaction."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from seed_assets.datasets.tables import INSTANT, listed
from seed_assets.errors import DatasetError
from seed_assets.publishing.exports.rows import Rows, foreign_table
from seed_assets.publishing.formats import as_text, is_nested
from seed_assets.storage import fencing
from seed_assets.storage.sql import name, text
from seed_assets.wording import excerpt

if TYPE_CHECKING:
    from psycopg import Cursor

_LONGEST_NAME = 63
# As Postgres itself spells them.
_TYPES = {
    "BIGINT": "bigint",
    "DOUBLE": "double precision",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "TIMESTAMP": "timestamp without time zone",
    INSTANT: "timestamp with time zone",
}


def export(rows: Rows, dsn: str, table: str) -> None:
    for long in (word for word in (*table.split(".", 1), *rows.types) if len(word.encode()) > _LONGEST_NAME):
        raise DatasetError(f'Postgres would cut the name "{long}" to {_LONGEST_NAME} bytes; shorten it')
    cells = ", ".join(as_text(c, kind) if is_nested(kind) else name(c) for c, kind in rows.types.items())
    file = rows.work.write(
        f"SELECT {cells} FROM {rows.relation}", "rows.csv", "FORMAT csv, HEADER false, FORCE_QUOTE *"
    )
    target = _quoted(table)
    with _transaction(dsn) as cursor:
        cursor.execute("SET LOCAL lock_timeout = '30s'")
        _empty_table(cursor, rows, table, target)
        statement = f"COPY {target} ({listed(rows.types)}) FROM STDIN (FORMAT csv)"
        with cursor.copy(statement.encode()) as copy, file.open("rb") as lines:
            while block := lines.read(2**20):
                copy.write(block)
        fencing.check()


def lacks(dsn: str, table: str) -> bool:
    """False also while the server cannot be reached."""
    with suppress(DatasetError), _transaction(dsn) as cursor:
        return cursor.execute("SELECT to_regclass(%s)", [_quoted(table)]).fetchall() == [(None,)]
    return False


@contextmanager
def _transaction(dsn: str) -> "Iterator[Cursor[Any]]":
    try:
        import psycopg
    except ImportError:
        raise DatasetError('it needs psycopg: install Seed Assets again, as ".[postgres]"') from None
    try:
        patience = {"connect_timeout": 10} | psycopg.conninfo.conninfo_to_dict(dsn) | {"client_encoding": "UTF8"}
        with psycopg.connect(psycopg.conninfo.make_conninfo("", **patience)) as db, db.cursor() as cursor:
            yield cursor
    except psycopg.Error as error:
        raise DatasetError(excerpt(str(error).partition("HINT:")[0], 500)) from None


def _quoted(table: str) -> str:
    return ".".join(map(name, table.split(".", 1)))


def _empty_table(cursor: "Cursor[Any]", rows: Rows, table: str, target: str) -> None:
    """It is altered, so grants, indexes and views stay. Nothing cascades: what is in the way is an error."""
    wanted = {column: _type(kind) for column, kind in rows.types.items()}
    found = "SELECT to_regclass(%(t)s), obj_description(to_regclass(%(t)s), 'pg_class')"
    [(exists, comment)] = cursor.execute(found, {"t": target}).fetchall()
    if not exists:
        columns = ", ".join(f"{name(column)} {kind}" for column, kind in wanted.items())
        statements = [f"CREATE TABLE {target} ({columns})", f"COMMENT ON TABLE {target} IS {text(rows.signature)}"]
    elif rows.signature not in (comment or ""):
        raise DatasetError(foreign_table(table))
    else:
        query = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                   WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped"""
        present = dict(cursor.execute(query, [target]).fetchall())
        changes = [f"DROP {name(column)}" for column in present if column not in wanted]
        changes += [
            f"ALTER {name(column)} TYPE {kind} USING NULL" if column in present else f"ADD {name(column)} {kind}"
            for column, kind in wanted.items()
            if present.get(column) != kind
        ]
        # DELETE would follow the user's ON DELETE CASCADE into other tables.
        statements = [f"TRUNCATE ONLY {target}", *(f"ALTER TABLE {target} {change}" for change in changes)]
    for statement in statements:
        cursor.execute(statement.encode())


def _type(kind: str) -> str:
    # Without a scale, so that a value with more places does not change the column under the user's views.
    return (
        "jsonb" if is_nested(kind) else "numeric" if re.match(r"DECIMAL|U?HUGEINT", kind) else _TYPES.get(kind, "text")
    )
