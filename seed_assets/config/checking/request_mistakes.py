"""Where a source's requests, partitions, placeholders and paging do not fit together."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from seed_assets.config.access import ApiKey, is_header_name
from seed_assets.config.checking.crawl_mistakes import rule_places
from seed_assets.config.mistakes import Mistake, Where, nearest, suggestion
from seed_assets.config.partition import MAX_PARTITIONS, Partitioning, ValuesFrom
from seed_assets.config.rule import Detail, Paginate, ParseRule
from seed_assets.config.secrets import redact_body
from seed_assets.config.source import Source
from seed_assets.config.templates import DATE_FORMAT, NUMBER_FORMAT, PLACEHOLDER
from seed_assets.config.windows import SHORTEST, span_of

_EDGES = ("start", "end", "next")
_REQUEST = ("url", "params", "headers", "body", "form")
_PAGING_NEEDS = {"next_url": ("selector",), "cursor": ("selector", "param"), "offset": ("param",)}
_PAGING_USERS = {
    "selector": ("next_url", "cursor"),
    "param": ("cursor", "page", "offset"),
    "start": ("cursor", "page", "offset"),
    "url": ("page",),
}


def request_mistakes(source: Source) -> Iterator[Mistake]:
    if (source.source_type == "python") != bool(source.function):
        yield Mistake(("source_type",), '"source_type: python" and "function: file.py:name" go together')
    elif source.function:
        unused = [key for key in ("method", "body", "form", "paginate", "render") if getattr(source, key)]
        for key in unused + ["url"] * (source.url != (source.function.file,)):
            yield Mistake((key,), f'a python source has no use for "{key}"; its function is given the "params"')
    if source.body is not None and source.form:
        yield Mistake(("form",), 'a request has "body" or "form", not both')
    if source.render and not all(url.lower().startswith(("http://", "https://", "{")) for url in source.url):
        yield Mistake(("render",), "a browser draws pages from http or https URLs, and not local files")
    headers: dict[Where, str] = {("headers", name): name for name in source.headers}
    if isinstance(source.auth, ApiKey) and source.auth.place == "header":
        headers["auth", "name"] = source.auth.name
    for where, name in headers.items():
        if not is_header_name(name):
            yield Mistake(where, f'"{name}" cannot be the name of a header')
    if source.mode == "replace" and (source.incremental or source.stops_at_known):
        cause = "incremental" if source.incremental else "stop: known"
        yield Mistake(("mode",), f'"{cause}" fetches only new rows, so replacing would lose the others; use merge')
    if source.stops_at_known and not source.key:
        yield Mistake(("paginate", "stop"), '"stop: known" needs a "key" to know the stored rows by')
    for where, paging in _pagings(source):
        yield from _paging(paging, where)
    wrong = list(_partition(source.partition, ZoneInfo(source.timezone))) if source.partition else []
    yield from wrong or _placeholders(source)
    yield from _detail_urls(source)


def levels(source: Source) -> Iterator[tuple[Where, ParseRule]]:
    for where, rule in rule_places(source):
        for depth, level in enumerate(rule.levels):
            yield (*where, *["detail"] * depth), level


def placeholders_in(source: Source) -> Iterator[tuple[Where, re.Match[str]]]:
    """In every text that a partition fills."""
    places: dict[Where, Any] = {(key,): getattr(source, key) for key in _REQUEST}
    places |= {(*where, "url"): paging.url for where, paging in _pagings(source)}
    for where, level in levels(source):
        places |= {(*where, "fields", index, "value"): field.value for index, field in enumerate(level.fields)}
    for where, value in places.items():
        yield from _matches(value, where)


def _matches(value: Any, where: Where) -> Iterator[tuple[Where, re.Match[str]]]:
    if isinstance(value, str):
        yield from ((where, match) for match in PLACEHOLDER.finditer(value))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _matches(item, (*where, key))
            if where[0] == "body":
                yield from _matches(key, (*where, key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _matches(item, (*where, index))


def _pagings(source: Source) -> Iterator[tuple[Where, Paginate]]:
    if source.paginate:
        yield ("paginate",), source.paginate
    for where, level in levels(source):
        if isinstance(level, Detail) and level.paginate:
            yield (*where, "paginate"), level.paginate


def _paging(paging: Paginate, where: Where) -> Iterator[Mistake]:
    kind = paging.type
    for key in _PAGING_NEEDS.get(kind, ()):
        if getattr(paging, key) is None:
            yield Mistake(where, f'paginate of type {kind} needs "{key}"')
    for key, kinds in _PAGING_USERS.items():
        if getattr(paging, key) is not None and kind not in kinds:
            yield Mistake(
                (*where, key), f'paginate of type {kind} has no use for "{key}"; it is for {", ".join(kinds)}'
            )
    if kind == "page" and (paging.param is None) == (paging.url is None):
        yield Mistake(where, 'paginate of type page needs either "param" or a "url" with {page} in it')
    if kind == "page" and paging.url and "page" not in (match[1] for match in PLACEHOLDER.finditer(paging.url)):
        yield Mistake((*where, "url"), 'paginate.url needs {page} in it, as in "index_{page}.html"')
    if kind in ("page", "offset") and paging.start is not None and not re.fullmatch(r"[0-9]{1,18}", paging.start):
        yield Mistake((*where, "start"), f'paginate.start must be a whole number, not "{paging.start}"')
    if paging.size_param and not paging.size:
        yield Mistake((*where, "size_param"), '"size_param" needs a "size" to send')


def _partition(rule: Partitioning, zone: ZoneInfo) -> Iterator[Mistake]:
    where, given = ("partition",), rule.model_fields_set
    if rule.ids and (rule.by or rule.values):
        yield Mistake((*where, "ids"), '"ids" cannot be combined with "by" or "values"')
    if not (rule.by or rule.values or rule.ids):
        yield Mistake(where, 'partition needs "by" (with "start"), "values" or "ids"')
        return
    for key, needed in {"start": "by", "end": "by", "lookback": "by", "size": "ids"}.items():
        if key in given and not getattr(rule, needed):
            yield Mistake((*where, key), f'partition.{key} goes with "{needed}"')
    for index, value in enumerate(rule.values if isinstance(rule.values, tuple) else ()):
        if redact_body(value.encode()) != value.encode():
            advice = "put the secret in params, headers or auth"
            yield Mistake((*where, "values", index), f"a partition's value is stored and shown as its key; {advice}")
    count = len(rule.values) if isinstance(rule.values, tuple) else 1
    if rule.ids:
        if rule.ids[0] > rule.ids[1]:
            yield Mistake((*where, "ids"), "the first id is higher than the last")
        count = (rule.ids[1] - rule.ids[0]) // rule.size + 1
    elif rule.by and not rule.start:
        yield Mistake(where, 'date partitions need a "start", such as 2024-01-01')
    elif rule.by and rule.start:
        first, now = span_of(rule.start, zone)[0], datetime.now(UTC)
        last = span_of(rule.end, zone)[1] if rule.end else now
        if rule.end and last < first:
            yield Mistake((*where, "end"), "partition.end is before its start")
        count *= (min(last, now) - first) // timedelta(hours=SHORTEST[rule.by]) + 1
    if count > MAX_PARTITIONS:
        advice = 'raise "size"' if rule.ids else 'use a longer "by" or a later "start"'
        yield Mistake(where, f"this makes about {count:,} partitions, and the limit is {MAX_PARTITIONS:,}; {advice}")


def _offered(rule: Partitioning | None) -> list[str]:
    return [*(_EDGES if rule and (rule.by or rule.ids) else ()), *(["value"] if rule and rule.values else ())]


def _placeholders(source: Source) -> Iterator[Mistake]:
    rule, offered = source.partition, _offered(source.partition)
    by_rows = rule is not None and isinstance(rule.values, ValuesFrom)
    used = set()
    for where, match in placeholders_in(source):
        name, pattern = match[1], match[2]
        stem = "value" if by_rows and name.startswith("value.") else name
        used |= {stem} if where[0] in _REQUEST else set()
        # Within a longer text of a body, braces are more likely to be GraphQL than a slip.
        if where[0] == "body" and match[0] != match.string:
            continue
        if stem in offered:
            is_date = rule is not None and rule.by is not None and stem in _EDGES
            if pattern and not (DATE_FORMAT if is_date else NUMBER_FORMAT).fullmatch(pattern):
                formats = "a strftime pattern such as %Y%m%d, epoch or epoch_ms" if is_date else "a width such as 05d"
                yield Mistake(where, f"the format in {match[0]} must be {formats}")
        elif name in (*_EDGES, "value") or name.startswith("value."):
            needed = '"by" or "ids"' if name in _EDGES else '"values"' if name == "value" else '"values: {from, key}"'
            yield Mistake(where, f'nothing fills {match[0]}: it needs a "partition" with {needed}')
        elif close := nearest(name, offered):
            used.add(close)
            yield Mistake(where, f"{match[0]} is not a placeholder; did you mean {{{close}}}?")
    for group, example in ((_EDGES, "{start} and {end}"), (("value",), "{value}")):
        if group[0] in offered and not used & set(group):
            message = (
                f"every partition would send the same request; put the placeholder {example} in url, params or body"
            )
            yield Mistake(("partition",), message)


def _detail_urls(source: Source) -> Iterator[Mistake]:
    parents: dict[str, bool] = {}
    offered = _offered(source.partition)
    for where, level in levels(source):
        for match in PLACEHOLDER.finditer(level.url if isinstance(level, Detail) and parents else ""):
            name = match[1]
            if parents.get(name):
                message = f'{match[0]} is an "expr" field, which is worked out only after the detail page is fetched'
                yield Mistake((*where, "url"), message)
            elif name not in parents and name.partition(".")[0] not in offered:
                advice = suggestion(name, parents, "fields")
                yield Mistake((*where, "url"), f"{match[0]} is not a field of the record that leads here{advice}")
        parents |= {field.name: field.expr is not None for field in level.fields}
