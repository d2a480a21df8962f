"""`seed sql`: a query on the warehouse."""

import signal
import sys

import click

from seed_assets.errors import ConfigError, SeedError


@click.command()
@click.argument("query")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV in which no text is a formula to a spreadsheet.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array of objects, with every text exact.")
def command(query: str, as_csv: bool, as_json: bool) -> None:
    """Query the warehouse in DuckDB's SQL.

    The tables are <dataset>, sources.<id>, summaries.<dataset>, quality.issues, quality.holes and raw.responses.
    A QUERY of - is read from standard input.

    \b
    Example:
      seed sql "SELECT * FROM sources.weather WHERE _suspect"
      seed sql --csv "FROM daily" > daily.csv
    """
    import duckdb

    from seed_assets.cli import sql_output
    from seed_assets.storage import warehouse

    if as_csv and as_json:
        raise ConfigError("give --csv or --json, not both")
    query = sys.stdin.read() if query == "-" else query
    if not query.strip():
        raise ConfigError('the query is empty; try: seed sql "SHOW TABLES"')
    show = sql_output.print_csv if as_csv else sql_output.print_json if as_json else sql_output.print_table
    with warehouse.connect() as db:
        # Python would hear of Ctrl-C only when DuckDB has finished, and a reader has nothing to put back.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            if (result := db.sql(query)) is not None:
                show(result)
        except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException) as error:
            raise ConfigError(str(error)) from None
        except duckdb.Error as error:
            raise SeedError(str(error)) from None
        finally:
            signal.signal(signal.SIGINT, on_interrupt)
