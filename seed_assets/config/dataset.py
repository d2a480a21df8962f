"""A dataset: one file in `config/datasets/`, the `target_dataset` of some sources, or both."""

from typing import Literal

from seed_assets.config.values import Model, OneOrMore


class Join(Model):
    sources: tuple[str, ...]
    key: OneOrMore[str]
    how: Literal["inner", "left", "outer"] = "outer"


class Impute(Model):
    numeric: Literal["mean", "median", "linear"] = "median"
    max_gap: int = 3
    fields: OneOrMore[str] = ()


class Dataset(Model):
    name: str
    description: str = ""
    tags: OneOrMore[str] = ()
    use_cases: OneOrMore[str] = ()
    timezone: str = "UTC"
    join: Join | None = None
    sql: str | None = None
    key: OneOrMore[str] = ()
    time: str | None = None
    group_by: OneOrMore[str] = ()
    impute: Impute | None = None
    checks: OneOrMore[str] = ()

    # Worked out by the loader: the sources that are stacked, the inputs of the join, or the tables that the SQL reads.
    inputs: tuple[str, ...] = ()
    source_inputs: tuple[str, ...] = ()
