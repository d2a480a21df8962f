"""`partition`: how a source is cut into parts that are collected one by one."""

from typing import Literal

import pydantic

from seed_assets.config.values import Duration, Model


MAX_PARTITIONS = 1_000_000


class ValuesFrom(Model):
    source: str = pydantic.Field(alias="from")
    key: str


class Partitioning(Model):
    by: Literal["hour", "day", "week", "month", "year"] | None = None
    start: str | None = None
    end: str | None = None
    lookback: Duration | None = None
    values: tuple[str, ...] | ValuesFrom | None = None
    ids: tuple[int, int] | None = None
    size: int = 100
