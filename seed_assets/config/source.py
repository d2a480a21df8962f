"""A source: one file in `config/sources/`."""

from typing import Any, Literal

from seed_assets.config.access import Auth, Retry, Timeout
from seed_assets.config.partition import Partitioning
from seed_assets.config.rule import Field, Paginate, ParseRule
from seed_assets.config.values import Model, OneOrMore, Rate

SourceType = Literal["api", "web_list", "web_table", "file", "feed"]


class Incremental(Model):
    field: str
    param: str
    start: str | None = None


class Duplicates(Model):
    match: Literal["exact", "loose"] = "exact"
    keep: Literal["all", "first", "last"] = "all"


class Source(Model):
    task_id: str
    source_type: SourceType
    name: str = ""
    description: str = ""
    tags: OneOrMore[str] = ()
    schedule: str | None = None
    priority: int = 0
    timezone: str = "UTC"
    target_dataset: str | None = None

    url: OneOrMore[str]
    method: Literal["GET", "POST", "PUT"] | None = None
    params: dict[str, OneOrMore[str]] = {}
    headers: dict[str, str] = {}
    body: Any = None
    form: dict[str, OneOrMore[str]] = {}
    auth: Auth | None = None
    rate_limit: Rate | None = None  # requests a second; `none` is infinity, and None the default for the host
    concurrency: int = 4
    retry: Retry = Retry()
    timeout: Timeout = Timeout()
    robots: bool | None = None
    error_selector: str | None = None
    user_agent: OneOrMore[str] = ()
    source_encoding: str | None = None

    partition: Partitioning | None = None
    paginate: Paginate | None = None
    incremental: Incremental | None = None

    mode: Literal["replace", "merge"] | None = None
    key: OneOrMore[str] = ()
    duplicates: Duplicates = Duplicates()
    checks: OneOrMore[str] = ()
    where: str | None = None
    allow_empty: bool = False
    parse_rule: ParseRule = ParseRule()

    @property
    def id(self) -> str:
        return self.task_id

    @property
    def fields(self) -> tuple[Field, ...]:
        """The declared fields of the list and of every detail page, in order."""
        return tuple(field for level in self.parse_rule.levels for field in level.fields)

    @property
    def merges(self) -> bool:
        if self.mode:
            return self.mode == "merge"
        return self.source_type in ("web_list", "feed") or self.incremental is not None

    @property
    def obeys_robots(self) -> bool:
        return self.source_type in ("web_list", "web_table") if self.robots is None else self.robots
