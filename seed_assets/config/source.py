"""A source: one file in `config/sources/`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from seed_assets.config.access import Address, Auth, Credential, HeaderValue, Proxy, Rendering, Retry, Timeout
from seed_assets.config.crawl import URL_AND_TITLE, Crawl
from seed_assets.config.dataset import DatasetName
from seed_assets.config.functions import OwnFunction
from seed_assets.config.partition import Partitioning
from seed_assets.config.rule import Field, Paging, ParseRule
from seed_assets.config.schedules import Schedule
from seed_assets.config.values import Model, Name, Names, OneOrMore, Positive, Rate, Some, Text, Timezone, about

SourceType = Literal["api", "web_list", "web_table", "file", "feed", "crawl", "python"]


def _encoding(name: str) -> str:
    from w3lib.encoding import resolve_encoding

    if not resolve_encoding(name):
        raise ValueError(f'"{name}" is not an encoding such as utf-8, gbk, shift_jis or windows-1252')
    return name


Encoding = Annotated[str, AfterValidator(_encoding)]
Method = Annotated[Literal["GET", "POST", "PUT"], BeforeValidator(lambda name: str(name).upper())]


class Incremental(Model):
    field: Text = about("The field whose highest stored value is sent.")
    param: Text = about("The parameter that carries it.")
    start: str | None = about("What is sent before anything is stored.", None)
    place: Literal["query", "body"] = about("Where `param` goes; in the body it is a path.", "query", alias="in")


class Duplicates(Model):
    match: Literal["exact", "loose"] = about("`loose` ignores case, spaces and punctuation in text keys.", "exact")
    keep: Literal["all", "first", "last"] = about("Which rows of one key stay; `all` makes them suspect.", "all")


class Source(Model):
    task_id: Name = about("The name of its table and asset; by default the file's stem.")
    source_type: SourceType = about("What kind of document it collects.")
    name: str = about("A title for people.", "")
    description: str = about("What it holds.", "")
    tags: OneOrMore[str] = about("Words to find it by.", ())
    schedule: Schedule | None = about("When it is due: `daily 08:30`, `hourly`, `every 15m` or cron.", None)
    priority: int = about("A source with a higher number is started first.", 0)
    timezone: Timezone = about("The zone of its times, windows and schedule; by default that of the settings.", "UTC")
    target_dataset: DatasetName | None = about("The dataset that stacks this source with others that name it.", None)

    url: Annotated[OneOrMore[Address], Some] = about("http(s) URLs, or paths or globs relative to the project.")
    function: OwnFunction | None = about("For the type `python`, in place of `url`: `file.py:name`.", None)
    method: Method | None = about("The HTTP method; by default GET, or POST with `body` or `form`.", None)
    params: dict[str, OneOrMore[str]] = about("Query parameters; a list repeats one.", {})
    headers: dict[str, HeaderValue] = about("Headers, sent to the source's own origin alone.", {})
    body: Any = about("The request's body: a mapping or list is sent as JSON, a text as it is.", None)
    form: dict[str, OneOrMore[str]] = about("Fields to send as a URL-encoded form.", {})
    auth: Auth | None = about("Credentials, sent to the source's own origin alone.", None)
    # Requests a second; `none` is infinity, and None the default for the host.
    rate_limit: Rate | None = about("Such as `5/s`, `100/min` or `none`; `5/s` for pages on a public host.", None)
    concurrency: Positive = about("The most requests to the host at one time.", 4)
    retry: Retry = about("How failed requests are tried again.", Retry())
    timeout: Timeout = about("How long a request may take.", Timeout())
    robots: bool | None = about("Whether robots.txt is obeyed; by default for web pages and crawls.", None)
    error_selector: Text | None = about("Where a reply with status 200 has its error message, if any.", None)
    user_agent: OneOrMore[Credential] = about("One User-Agent or several; by default this product's.", ())
    proxy: OneOrMore[Proxy] = about("One proxy's URL, or several that take turns.", ())
    render: Rendering = about("Has a browser draw each page: `true`, or `{wait_for: selector}`.", None)
    source_encoding: Encoding | None = about("The text encoding, where it is not found.", None)

    partition: Partitioning | None = about("Cuts the source into parts by date, value or id.", None)
    paginate: Paging | None = about("How to walk from page to page; `none` takes the first alone.", None)
    incremental: Incremental | None = about("Asks only for what is newer than the stored rows.", None)
    crawl: Crawl = about("Which links a source of type `crawl` follows, and how far.", Crawl())

    mode: Literal["replace", "merge"] | None = about("Whether a walk replaces its partition or adds to it.", None)
    key: Names = about("The fields that identify a row.", ())
    duplicates: Duplicates = about("What happens to different rows that share a key.", Duplicates())
    checks: OneOrMore[Text] = about("SQL conditions; a row for which one is false is suspect.", ())
    where: Text | None = about("A SQL condition; a row that fails it is left out and counted.", None)
    allow_empty: bool = about("Lets a walk with no records replace a partition that had some.", False)
    parse_rule: ParseRule = about("Where the records and their fields are.", ParseRule())

    @model_validator(mode="before")
    @classmethod
    def _locate_function(cls, data: Any) -> Any:
        """The file of a function stands where a URL would."""
        if not isinstance(data, dict) or data.get("source_type") != "python" or data.get("url"):
            return data
        return data | {"url": str(data.get("function") or "").rpartition(":")[0] or "function.py"}

    @model_validator(mode="after")
    def _key_pages_by_url(self) -> Self:
        """Otherwise a crawl with no rule of its own would add a row for each title that a page has had."""
        if self.page_rule is URL_AND_TITLE and "key" not in self.model_fields_set:
            object.__setattr__(self, "key", ("url",))
        return self

    @property
    def id(self) -> str:
        return self.task_id

    @property
    def fields(self) -> tuple[Field, ...]:
        """The declared fields of the list and of every detail page, in order. A crawl's rules may share one."""
        fields: dict[str, Field] = {}
        for field in (field for rule in self.parse_rules for level in rule.levels for field in level.fields):
            fields.setdefault(field.name, field)
        return tuple(fields.values())

    @property
    def crawls(self) -> bool:
        return self.source_type == "crawl"

    @property
    def page_rule(self) -> ParseRule | None:
        """What reads a page that has no rule of its own. None if a crawl only passes through such pages."""
        if not self.crawls or self.parse_rule.fields or self.parse_rule.list_selector:
            return self.parse_rule
        return None if any(rule.parse_rule for rule in self.crawl.rules) else URL_AND_TITLE

    @property
    def parse_rules(self) -> tuple[ParseRule, ...]:
        rules = (self.page_rule, *(rule.parse_rule for rule in self.crawl.rules))
        return tuple(rule for rule in rules if rule)

    @property
    def stops_at_known(self) -> bool:
        return self.paginate is not None and self.paginate.stop == "known"

    @property
    def merges(self) -> bool:
        if self.mode:
            return self.mode == "merge"
        return self.source_type in ("web_list", "feed", "crawl") or bool(self.incremental) or self.stops_at_known

    @property
    def obeys_robots(self) -> bool:
        return self.source_type in ("web_list", "web_table", "crawl") if self.robots is None else self.robots
