"""How a source's host is approached: its address, headers, credentials, retries and time-outs."""

import re
from typing import Annotated, Any, Literal

import pydantic
from pydantic import AfterValidator, BeforeValidator

from seed_assets.config.values import Count, Model, OneOrMore, Seconds, Some, Text, Wait, about

_WEB = re.compile(r"https?://[^/?#\s]+([/?#]|$)", re.IGNORECASE)
_PROXY = re.compile(r"(https?|socks5h?)://([^/?#@\s]+@)?([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?/?", re.IGNORECASE)


def _address(url: str) -> str:
    url = url.strip()
    if re.search(r"[\x00-\x1f]", url):
        raise ValueError("a URL must be on one line")
    scheme = re.match(r"([a-z][a-z0-9+.-]+):/|(file|data|https?):", url, re.IGNORECASE)
    if scheme and not _WEB.match(url):
        name = (scheme[1] or scheme[2]).lower()
        if name in ("http", "https"):
            raise ValueError(f"a URL starts with {name}:// and a host, as in {name}://example.org/data")
        raise ValueError(f'"{name}" URLs cannot be collected; use http, https or a plain path')
    if url.startswith("www."):
        raise ValueError("start it with https://, or with ./ if it is a file")
    return url


def _web_address(url: str) -> str:
    if not _WEB.match(url):
        raise ValueError("must start with https:// or http://")
    return url


def _proxy(url: str) -> str:
    if not _PROXY.fullmatch(url.strip()):
        raise ValueError(
            "must be such as http://host:8080 or socks5://user:password@host:1080 (or https, or socks5h); "
            "in a password, write @ / ? # as %40 %2F %3F %23"
        )
    return url.strip()


def _one_line(value: str) -> str:
    if re.search(r"[\r\n\0]", value.strip()):
        raise ValueError("must be on one line")
    return value.strip()


def is_header_name(name: str) -> bool:
    return re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) is not None


Address = Annotated[Text, AfterValidator(_address)]
HeaderValue = Annotated[str, AfterValidator(_one_line)]
Credential = Annotated[Text, AfterValidator(_one_line)]
Proxy = Annotated[str, AfterValidator(_proxy)]


class Bearer(Model):
    type: Literal["bearer"] = about("Sends `Authorization: Bearer TOKEN`.")
    token: Credential = about("The token, best written as `${NAME}`.")


class Basic(Model):
    type: Literal["basic"] = about("HTTP basic authentication.")
    username: str = about("The user's name.")
    password: str = about("The password, best written as `${NAME}`.", "")


class ApiKey(Model):
    type: Literal["api_key"] = about("Sends a key in a header or a query parameter.")
    name: Text = about("The name of the header or parameter.")
    value: Credential = about("The key, best written as `${NAME}`.")
    place: Literal["header", "query"] = about("Where the key goes.", "header", alias="in")


class OAuth2(Model):
    type: Literal["oauth2"] = about("Gets a bearer token by client credentials, or by `refresh_token` if given.")
    token_url: Annotated[str, AfterValidator(_web_address)] = about("The URL that issues tokens.")
    client_id: Text = about("The client's id.")
    client_secret: str | None = about("The client's secret, best written as `${NAME}`.", None)
    scope: OneOrMore[str] = about("The scopes to ask for.", ())
    refresh_token: str | None = about("The first refresh token; one that replaces it is stored and used.", None)


class FormLogin(Model):
    type: Literal["form"] = about("Logs in through a page's form, and keeps the cookies.")
    url: Annotated[str, AfterValidator(_web_address)] = about("The page that has the login form.")
    fields: Annotated[dict[str, str], Some] = about("What to type into the form, by the `name` of each input.")


Auth = Annotated[Bearer | Basic | ApiKey | OAuth2 | FormLogin, pydantic.Field(discriminator="type")]
Status = Annotated[int, pydantic.Field(ge=100, le=599)]


class Retry(Model):
    times: Count = about("How often a failed request is tried again.", 5)
    first_wait: Wait = about("Seconds before the first retry; each later wait is twice as long.", 1)
    max_wait: Wait = about("The longest wait, in seconds.", 60)
    statuses: OneOrMore[Status] = about("HTTP statuses to retry besides 408, 429 and 5xx.", ())


class Render(Model):
    wait_for: Text | None = about("A CSS selector that matches once the page is drawn.", None)
    timeout: Seconds | None = about("Seconds for drawing a page; by default `timeout.total`.", None)


def _switch(value: Any) -> Any:
    if isinstance(value, dict | Render):
        return value
    try:
        return {} if pydantic.TypeAdapter(bool).validate_python(value) else None
    except pydantic.ValidationError:
        raise ValueError('must be true, false or such as {wait_for: "table"}') from None


Rendering = Annotated[Render | None, BeforeValidator(_switch, json_schema_input_type=Render | bool)]


class Timeout(Model):
    connect: Seconds = about("Seconds to make the connection.", 5)
    read: Seconds = about("Seconds of silence from the server.", 10)
    total: Seconds | None = about("Seconds for a whole request: 15, but a `file` has a lowest speed instead.", None)
