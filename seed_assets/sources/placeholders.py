"""Filling `{start}`, `{value}` and the like, escaped for the place where they stand."""

import glob
import html
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import quote

from seed_assets.config.templates import DATE_FORMAT, NUMBER_FORMAT, PLACEHOLDER
from seed_assets.errors import SourceError

Place = Literal["url", "path", "header", "text"]
_Escape = Callable[[str, str, bool], str]  # (the text, what stands before it, whether the config itself shaped it)

_AUTHORITY = re.compile(r"\w+://[^/?#]*")
_WHOLE_URL = re.compile(r"https?://", re.IGNORECASE)
_JSON_START = re.compile(r'\s*(\[|\{\s*")')
_FORM_START = re.compile(r"[\w.%\[\]-]+=\S*\Z")


@dataclass(frozen=True)
class Moment:
    """An edge of a window, in the source's zone."""

    instant: datetime
    is_day: bool

    def __str__(self) -> str:
        return self.instant.date().isoformat() if self.is_day else self.instant.isoformat().replace("+00:00", "Z")

    def __format__(self, pattern: str) -> str:
        if pattern in ("epoch", "epoch_ms"):
            seconds = int(self.instant.timestamp())
            is_last = self.instant.second == 59
            return str(seconds if pattern == "epoch" else seconds * 1000 + 999 * is_last)
        return self.instant.strftime(pattern) if pattern else str(self)


def names(template: str) -> list[str]:
    return list(dict.fromkeys(match[1] for match in PLACEHOLDER.finditer(template)))


def fill(template: str, values: Mapping[str, object], place: Place) -> str:
    """Raises SourceError for a value that cannot stand in that place."""
    return _fill(template, values, _ESCAPES[place])


def fill_body(body: Any, values: Mapping[str, object]) -> Any:
    """Nested JSON values, or a text that is escaped as the JSON, XML or form that it is."""
    if not isinstance(body, str):
        return _fill_json(body, values)
    if _JSON_START.match(body):
        return _fill(body, values, lambda text, *_: json.dumps(text, ensure_ascii=False)[1:-1])
    if body.lstrip().startswith("<"):
        return _fill(body, values, lambda text, *_: html.escape(text))
    if _FORM_START.match(body):
        return _fill(body, values, lambda text, *_: quote(text, safe=""))
    return fill(body, values, "text")


def _fill_json(value: Any, values: Mapping[str, object]) -> Any:
    if isinstance(value, Mapping):
        return {fill(key, values, "text"): _fill_json(item, values) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_fill_json(item, values) for item in value]
    return fill(value, values, "text") if isinstance(value, str) else value


@lru_cache(256)
def _placeholders(template: str) -> tuple[re.Match[str], ...]:
    return tuple(PLACEHOLDER.finditer(template))


def _fill(template: str, values: Mapping[str, object], escape: _Escape) -> str:
    filled, position = "", 0
    for match in _placeholders(template):
        text = _text(match[1], match[2], values)
        if text is not None:
            filled += template[position : match.start()]
            try:
                filled += escape(text, filled, isinstance(values[match[1]], Moment))
            except ValueError as error:
                raise SourceError(f"{match[0]} is {json.dumps(text, ensure_ascii=False)}, which {error}") from None
            position = match.end()
    return filled + template[position:]


def _text(name: str, pattern: str | None, values: Mapping[str, object]) -> str | None:
    """None where the braces are only text."""
    if name not in values:
        if name.startswith("value.") and "value" in values:
            raise SourceError(f'{{{name}}}: the row for "{values["value"]}" has no value for {name[6:]}')
        return None
    value = values[name]
    if value is None:
        raise SourceError(f"{{{name}}} has no value")
    if pattern is None:
        return str(value)
    if isinstance(value, Moment):
        return format(value, pattern) if DATE_FORMAT.fullmatch(pattern) else None
    if not NUMBER_FORMAT.fullmatch(pattern):
        return None
    if not re.fullmatch(r"-?\d{1,100}", str(value)):
        raise SourceError(f'{{{name}:{pattern}}} needs a whole number, not "{value}"')
    return format(int(str(value)), pattern)


def _in_url(text: str, before: str, shaped: bool) -> str:
    if not before:
        return text
    if "?" in before or "#" in before:
        return quote(text, safe="")
    # Servers read %2E%2E as .. too, so no spelling of these is safe.
    if text in (".", ".."):
        raise ValueError("would lead to another path")
    return quote(text, safe="/:" if shaped else ":" if _AUTHORITY.fullmatch(before) else "")


def _in_path(text: str, before: str, shaped: bool) -> str:
    if not before and _WHOLE_URL.match(text):
        return text
    steps = re.split(r"[/\\]", before.rpartition("/")[2] + text)
    if "\0" in text or ".." in steps or text == "." or (not before and re.match(r"[/\\~]|\w+:", text)):
        raise ValueError("would lead out of its folder")
    return glob.escape(text)


def _in_header(text: str, before: str, shaped: bool) -> str:
    if re.search(r"[\r\n\0]", text):
        raise ValueError("cannot stand in a header, as it holds a line end")
    return text


_ESCAPES: dict[Place, _Escape] = {"url": _in_url, "path": _in_path, "header": _in_header, "text": lambda text, *_: text}
