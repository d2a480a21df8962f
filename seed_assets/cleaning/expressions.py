"""SQL expressions from the config, worked out by DuckDB over a frame."""

from collections.abc import Sequence

import polars as pl

from seed_assets.errors import SourceError


def evaluate(rows: pl.DataFrame, sql: Sequence[str], timezone: str) -> list[pl.Series]:
    """One series for each expression, in the order of the rows. The SQL reaches no file and no network."""
    if not sql:
        return []
    # Most sources have no SQL, and need not wait for DuckDB to load.
    import duckdb

    from seed_assets.storage import sql as database

    results = []
    with database.connect(timezone) as db:
        database.seal(db)
        for expression in sql:
            # DuckDB spends time on every column that it is given, used or not.
            mentioned = [name for name in rows.columns if name.replace('"', '""').lower() in expression.lower()]
            given = rows.select(pl.int_range(pl.len()).alias("_position"), *(rows[name] for name in mentioned))
            try:
                database.register(db, "record", given)
                query = f"SELECT _position, ({expression}\n) AS result FROM record"
                results.append(database.frame(db.sql(query)).sort("_position")["result"])
            except duckdb.Error as error:
                reason = str(error).split("\n\nLINE")[0].replace("\n", " ").strip()
                raise SourceError(f"the SQL `{expression}` failed: {reason}") from None
            if len(results[-1]) != rows.height:
                raise SourceError(f"the SQL `{expression}` must give one value for each row")
    return results
