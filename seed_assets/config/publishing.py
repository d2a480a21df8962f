"""Where a dataset goes once it is built, and who hears of it: `publish`, `subscribers`, `export` and `alerts`."""

import base64
import re
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, WithJsonSchema, model_validator

from seed_assets.config import secrets
from seed_assets.config.values import Model, Names, OneOrMore, Text, about

Format = Literal["json", "jsonl", "csv", "parquet"]
Trouble = Literal["failed", "drift", "unavailable"]

_USUAL_SURGE = 3


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^/?#\s\0]+([/?#][^\s\0]*)?", url, re.IGNORECASE):
        raise ValueError("must start with https:// or http:// and a host, and hold no spaces")
    return url


def _mailbox(address: str) -> str:
    # A mail header would decode =?…?= to some other text.
    if "=?" in address or not re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)*", address):
        raise ValueError("must be one e-mail address, such as team@example.org")
    return address


def _signing_secret(secret: str) -> str:
    try:
        if base64.b64decode((key := secret.removeprefix("whsec_").rstrip("=")) + "=" * (-len(key) % 4), validate=True):
            return secret
    except ValueError:
        pass
    raise ValueError("must be whsec_ and a key in base64; make one with: echo whsec_$(openssl rand -base64 32)")


def _dsn(dsn: str) -> str:
    if not dsn.startswith(("postgresql://", "postgres://")):
        raise ValueError("must look like postgresql://user:password@host/database")
    secrets.remember_in_url(dsn)
    return dsn


def _file(path: str) -> str:
    if "\0" in path or "://" in path or path.endswith(("/", "\\")):
        raise ValueError("must be the path of a file")
    return path


def _frequency(value: Any) -> Any:
    return "at_once" if value in ("at once", "immediately") else value


def _surge(value: Any) -> Any:
    return {"true": _USUAL_SURGE, "false": None}.get(str(value).lower(), value)


WebAddress = Annotated[str, AfterValidator(_web_address)]
Mailbox = Annotated[str, AfterValidator(_mailbox)]
File = Annotated[Text, AfterValidator(_file)]
Share = Annotated[float, pydantic.Field(ge=0, le=1)]
Surge = Annotated[
    Annotated[float, pydantic.Field(gt=1, allow_inf_nan=False)] | None,
    BeforeValidator(_surge),
    WithJsonSchema({"type": ["number", "boolean"]}),
]


class Publish(Model):
    format: Format = about("The format of the package's data file.", "json")
    min_quality: Share | None = about("A version whose score is below this is held for review.", None)
    max_shrink: Share = about("A version that loses more than this share of the rows is held for review.", 0.5)
    owner: Text | None = about("The team that may release, deprecate and share it.", None)
    owner_email: Mailbox | None = about("Who gets the report of a held version.", None)
    visible_scope: Names = about("The other teams that may see it.", ())


class _OneOf(Model):
    """Names its destination by exactly one of the keys in `KINDS`."""

    KINDS: ClassVar[tuple[str, ...]]

    @model_validator(mode="after")
    def _has_one_destination(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in self.KINDS) != 1:
            raise ValueError(f"each entry takes exactly one of {', '.join(self.KINDS)}")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in self.KINDS if getattr(self, kind) is not None)

    @property
    def address(self) -> str:
        return str(getattr(self, self.kind))


class Recipient(_OneOf):
    KINDS = ("webhook", "email", "manifest")

    webhook: WebAddress | None = about("A URL that each event is posted to, as JSON.", None)
    secret: Annotated[str, AfterValidator(_signing_secret)] | None = about(
        "Signs the webhook's events: `whsec_` and a key in base64, best written as `${NAME}`.", None, repr=False
    )
    email: Mailbox | None = about("An address that each event is mailed to; needs `smtp` in the settings.", None)
    manifest: File | None = about("A file that each event is added to, as a line of JSON.", None)

    @model_validator(mode="after")
    def _signs_only_webhooks(self) -> Self:
        if self.secret and not self.webhook:
            raise ValueError('"secret" goes with "webhook"')
        return self


class Subscriber(Recipient):
    keywords: Annotated[Names, pydantic.Field(max_length=200)] = about(
        "Sends only the new rows that have one of these words in a text field.", ()
    )
    condition: Annotated[Text, pydantic.Field(max_length=10_000)] | None = about(
        "Sends only the new rows for which this SQL condition is true.", None
    )
    frequency: Annotated[Literal["at_once", "hourly", "daily"], BeforeValidator(_frequency)] = about(
        "Gathers the new rows, and sends them at most this often.", "at_once"
    )
    surge: Surge = about("Alerts at once when a version has this many times the usual matches; `true` is 3.", None)

    @property
    def follows_rows(self) -> bool:
        """Whether it gets the new rows in place of the news of a version."""
        return bool(self.keywords or self.condition or self.surge) or self.frequency != "at_once"


class Alert(Recipient):
    on: OneOrMore[Trouble] = about("The troubles to tell of; by default all.", ("failed", "drift", "unavailable"))


class Export(_OneOf):
    KINDS = ("sqlite", "postgres", "jsonl")

    sqlite: File | None = about("A SQLite file, made if it is not there.", None)
    postgres: Annotated[str, AfterValidator(_dsn)] | None = about(
        "A `postgresql://` URL, best written as `${NAME}`.", None, repr=False
    )
    jsonl: File | None = about("A JSON Lines file.", None)
    table: Text | None = about("The table, or in Postgres `schema.table`; by default the dataset's name.", None)
    rows: Literal["sound", "all"] = about("`all` adds the suspect rows, with `_suspect` and `_issues`.", "sound")

    @model_validator(mode="after")
    def _has_tables(self) -> Self:
        if self.table and self.jsonl:
            raise ValueError('"table" goes with "sqlite" or "postgres"')
        return self


class Smtp(Model):
    host: Text = about("The mail server.")
    port: Annotated[int, pydantic.Field(gt=0, le=65535)] = about("Its port.", 587)
    sender: Mailbox = about("The address that mail comes from.", "seed-assets@localhost", alias="from")
    username: Text | None = about("The name to log in with.", None)
    password: str = about("The password, best written as `${NAME}`.", "", repr=False)
    security: Literal["starttls", "tls", "none"] | None = about(
        "By default `tls` on port 465, `none` for a server on this machine, and otherwise `starttls`.", None
    )
