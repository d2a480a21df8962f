"""How a source's host is approached: credentials, retries and time-outs."""

from typing import Annotated, Literal

import pydantic

from seed_assets.config.values import Model, OneOrMore


class Bearer(Model):
    type: Literal["bearer"]
    token: str


class Basic(Model):
    type: Literal["basic"]
    username: str
    password: str = ""


class ApiKey(Model):
    type: Literal["api_key"]
    name: str
    value: str
    place: Literal["header", "query"] = pydantic.Field("header", alias="in")


class OAuth2(Model):
    type: Literal["oauth2"]
    token_url: str
    client_id: str
    client_secret: str | None = None
    scope: OneOrMore[str] = ()
    refresh_token: str | None = None


Auth = Annotated[Bearer | Basic | ApiKey | OAuth2, pydantic.Field(discriminator="type")]


class Retry(Model):
    times: int = 5
    first_wait: float = 1
    max_wait: float = 60
    statuses: OneOrMore[int] = ()


class Timeout(Model):
    connect: float = 5
    read: float = 10
    total: float | None = None  # 15 seconds, but a `file` download has a lowest speed in its place
