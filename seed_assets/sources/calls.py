"""The first requests of a partition, with their placeholders filled."""

import copy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from seed_assets.config.rule import Detail
from seed_assets.config.secrets import redact, reveal
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.fetching.building import build_request
from seed_assets.fetching.files import expand, is_remote
from seed_assets.fetching.links import resolve
from seed_assets.fetching.messages import Request
from seed_assets.sources.placeholders import fill, fill_body
from seed_assets.storage import paths
from seed_assets.storage.walks import Walk


class Call(msgspec.Struct, frozen=True):
    """A request that paging can still add to."""

    url: str
    scope: str  # the URL pattern or file for which readings are remembered
    method: str | None = None
    params: Mapping[str, list[str]] | None = None
    body: Any = None
    form: Mapping[str, list[str]] | None = None
    linked_from: str | None = None
    may_follow: Callable[[str], bool] | None = None  # these two are as in Request
    cut_at: int | None = None

    def sending(self, name: str, value: object, place: str = "query") -> Self:
        if place == "query":
            return replace(self, params={**(self.params or {}), name: [str(value)]})
        if self.form:
            return replace(self, form={**self.form, name: [str(value)]})
        body = inner = copy.deepcopy(self.body or {})
        *parents, last = name.split(".")
        for parent in parents:
            if isinstance(inner, dict) and inner.get(parent) is None:
                inner[parent] = {}
            inner = inner[parent] if isinstance(inner, dict) else None
        if not isinstance(inner, dict):
            raise SourceError(f'"{name}" cannot be sent `in: body`: `body` must be a mapping all the way to it')
        inner[last] = value
        return replace(self, body=body)

    def leading_to(self, url: str, linked_from: str) -> Self:
        """A next page's URL is used as given, with the same method and body."""
        return replace(self, url=url, params=None, linked_from=linked_from)

    def request(self) -> Request:
        if not (self.params or self.form or self.method) and self.body is None and self.linked_from:
            return Request(self.url, linked_from=self.linked_from, may_follow=self.may_follow, cut_at=self.cut_at)
        request = build_request(self.url, method=self.method, params=self.params, body=self.body, form=self.form)
        request.may_follow, request.cut_at = self.may_follow, self.cut_at
        if self.linked_from:
            request.linked_from = self.linked_from
            request.url = request.url if self.params else self.url
        return request


def first_calls(root: Path, source: Source, walk: Walk, values: Mapping[str, object]) -> list[Call]:
    inbox = paths.inbox_dir(root, source.id)
    calls, files = [], set()
    for template in dict.fromkeys(source.url):
        if is_remote(template) or is_remote(fill(template, values, "text")):
            calls.append(call_to(source, walk, template, values))
            continue
        pattern = fill(template, values, "path")
        if not source.partition and (root / pattern).is_relative_to(inbox):
            continue  # All of the inbox is read, but for the files that are still arriving.
        found = expand(root, pattern)
        if not found and not walk.inbox:
            raise SourceError(f"no file matches {redact(pattern)}")
        # The files of date partitions are one series; any others may each be spelled in their own way.
        series = redact(template) if found == [pattern] and source.partition and source.partition.by else None
        calls += [Call(path, series or redact(path)) for path in found if path not in files]
        files.update(found)
    return calls + [Call(path, path) for path in walk.inbox if path not in files]


def headers_of(source: Source, values: Mapping[str, object]) -> dict[str, str]:
    return {name: fill(value, values, "header") for name, value in source.headers.items()}


def absolute(source: Source, base: str, href: str) -> str:
    """Resolves a link from a reply. The secrets that were taken out go back in, for the source's own origins alone."""
    try:
        url = resolve(base, href)
        if "${" in url or "$%7B" in url:
            revealed = resolve(base, reveal(url, source.model_dump_json()))
            details = [rule.url for rule in source.parse_rule.levels if isinstance(rule, Detail)]
            if _origin(url) == _origin(revealed) in map(_origin, [*source.url, *details]):
                return revealed
    except ValueError:
        raise SourceError(f'the link "{redact(href)[:200]}" is not a URL') from None
    return url


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url.lower())
    return parts.scheme, parts.netloc.rpartition("@")[2]


def call_to(source: Source, walk: Walk, template: str, values: Mapping[str, object]) -> Call:
    def filled(pairs: Mapping[str, tuple[str, ...]]) -> dict[str, list[str]]:
        return {name: [fill(text, values, "text") for text in texts] for name, texts in pairs.items()}

    url, body = fill(template, values, "url"), fill_body(source.body, values)
    call = Call(url, redact(template), source.method, filled(source.params), body, filled(source.form))
    if incremental := source.incremental:
        start = incremental.start and fill(incremental.start, values, "text")
        if since := walk.cursor.text if walk.cursor else start:
            return call.sending(incremental.param, number_or_text(since), incremental.place)
    return call


def number_or_text(text: str) -> str | int:
    """For a JSON body, in which a whole number is sent as one."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 and str(int(text)) == text else text
