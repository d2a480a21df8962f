"""Short ways to clean a few values."""

from datetime import UTC, datetime

import polars as pl

from seed_assets.cleaning.batch import clean
from seed_assets.cleaning.knowledge import Knowledge
from seed_assets.config.source import Source


def source_of(*fields, **keys):
    return Source(task_id="rows", source_type="file", url="rows.csv", **{"parse_rule": {"fields": fields}, **keys})


def batch(columns, **hints):
    """A frame as the collector hands it over. A hint is one value for all rows, or a list with one for each."""
    text = pl.DataFrame(columns).cast({pl.Null: pl.String})
    hints = {"walk": 1, "scope": "rows.csv", "mark": None, "base": "https://example.org/a/b", **hints}
    hints["fetched_at"] = datetime(2024, 6, 1, tzinfo=UTC)
    given = [pl.Series(f"_{k}", v if isinstance(v, list) else [v] * text.height) for k, v in hints.items()]
    return text.hstack(given).cast({"_walk": pl.Int64, "_mark": pl.String, "_scope": pl.String})


def cleaned(values, type=None, *, known=None, timezone="UTC", hints=None, **keys):
    """One column, `x`: declared if it has a type, and otherwise inferred."""
    fields = [{"name": "x", "type": type, **keys}] if type else []
    return clean(batch({"x": values}, **hints or {}), source_of(*fields, timezone=timezone), known or Knowledge())


def findings(result):
    return [finding for row in result.rows["_findings"].to_list() for finding in row or ()]


def read(values, type=None, **keys):
    """The values, which must all have been read without a finding or a doubt."""
    result = cleaned(values, type, **keys)
    assert (findings(result), result.undecided) == ([], {})
    return result.rows["x"].to_list()


def refusal(value, type, **keys):
    """The message for a value that must come out as null, with its text in a finding."""
    result = cleaned([value], type, **keys)
    (finding,) = findings(result)
    assert (result.rows["x"].to_list(), finding["field"], finding["value"]) == ([None], "x", value)
    return finding["message"]
