"""SQL expressions from the config, worked out by DuckDB over a frame."""

import re
from collections.abc import Sequence

import polars as pl

from seed_assets.errors import SourceError

_PLAIN_TYPE = re.compile(
    r'(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*|BOOLEAN|DATE|TIMESTAMP.*|VARCHAR|"?NULL"?)(\[\])?'
)


def evaluate(rows: pl.DataFrame, sql: Sequence[str], timezone: str) -> list[pl.Series]:
    """One series for each expression, in the order of the rows. The SQL reaches no file and no network.

    A result of a type that no field has comes as text: JSON if it is nested.
    """
    if not sql:
        return []
    # Most sources have no SQL, and need not wait for DuckDB to load.
    import duckdb

    from seed_assets.storage import sql as database

    results = []
    with database.borrow(timezone, sealed=True) as db:
        for expression in sql:
            # DuckDB spends time on every column that it is given, used or not.
            mentioned = [name for name in rows.columns if name.replace('"', '""').lower() in expression.lower()]
            # DuckDB cannot take in a column of the Null type, but has one of its own.
            untyped = "".join(f", NULL AS {database.name(name)}" for name in mentioned if rows[name].dtype == pl.Null)
            given = [rows[name] for name in mentioned if rows[name].dtype != pl.Null]
            positions = pl.int_range(rows.height, eager=True).alias("_position")
            try:
                database.register(db, "given", pl.DataFrame([positions, *given]))
                relation = db.sql(f"SELECT _position, ({expression}\n) AS result FROM (SELECT *{untyped} FROM given)")
                kind = str(relation.types[-1])
                if not _PLAIN_TYPE.fullmatch(kind):
                    nested = kind.endswith("]") or kind.startswith(("STRUCT", "MAP"))
                    relation = relation.select(
                        f"_position, {'to_json(result)' if nested else 'result'}::VARCHAR AS result"
                    )
                results.append(database.frame(relation).sort("_position")["result"])
            except (duckdb.Error, pl.exceptions.PolarsError) as error:
                raise SourceError(f"the SQL `{expression}` failed: {_reason(str(error), rows.columns)}") from None
            if len(results[-1]) != rows.height:
                raise SourceError(f"the SQL `{expression}` must give one value for each row")
    return results


def _reason(message: str, columns: list[str]) -> str:
    if "GROUP BY" in message:
        return "it must give one value for each row; an aggregate needs OVER ()"
    if unknown := re.search(r'Referenced column (".*?") (?:was )?not found', message):
        names = ", ".join(name for name in columns if not name.startswith("_"))
        return f"there is no field {unknown[1]} to read here, only: {names or 'none'}"
    return " ".join(message.split("\n\nLINE")[0].split())
