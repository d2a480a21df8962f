"""Notices, in what surrounds a reply's records, that there are more of them."""

import re
from collections.abc import Mapping

import msgspec

_NEXT = re.compile(
    r"(odata)?next(page)?(url|uri|link|href|token|cursor|marker|id|key|offset|number|start|recordsurl|cursormark)?"
    r"|(continuation|resumption|scroll|pagination|nextcontinuation)(token|id)?|after|cursor|endcursor"
)
_MORE = re.compile(
    r"(has|is)?more(results|pages|items|data|records)?|hasnext(page)?|(is)?truncated|exceededtransferlimit"
)
_PAGE = re.compile(r"(current)?page(number|num|no)?")
_PAGES = re.compile(r"(total|num|nb|numberof)?pages|pagecount|lastpage|totalpage")
_TOTAL = re.compile(r"total(count|results|items|records|rows|elements|hits|entries|size)?|odatacount|numfound|nbhits")
_COUNT = re.compile(r"count|numbermatched|recordcount")
_NOTHING = (None, "", "false", "False", "0", "-1")


def paging_hint(around: Mapping[str, str | None], count: int) -> str | None:
    """The `paginate` line that would follow the reply. `around` maps selectors outside the records to their text."""
    words = {selector: _last_word(selector, around) for selector in around}

    def named(pattern: re.Pattern[str]) -> list[str]:
        return [selector for selector, word in words.items() if pattern.fullmatch(word)]

    def numbers(pattern: re.Pattern[str]) -> dict[str, int]:
        return {key: int(text) for key in named(pattern) if re.fullmatch(r"\d{1,18}", text := around[key] or "")}

    flags = [selector for selector in named(_MORE) if around[selector] is not None]
    more = next((selector for selector in flags if around[selector] not in _NOTHING), None)
    page, pages, totals = numbers(_PAGE), numbers(_PAGES), numbers(_TOTAL)
    pages_left = bool(page and pages) and min(page.values()) < max(pages.values())
    if not more and not pages_left and (flags or (totals and max(totals.values()) == count)):
        return None
    tokens = named(_NEXT)
    has_more = f", has_more: {_quoted(more)}" if more else ""
    for selector in sorted(tokens, key=lambda selector: not _is_link(around[selector] or "")):
        if (text := around[selector]) and text not in _NOTHING and text != "true":
            if _is_link(text) or re.search(r"(url|uri|link|href|'next'\])$", selector.lower()):
                return f"paginate: {{type: next_url, selector: {_quoted(selector)}}}"
            return f"paginate: {{type: cursor, selector: {_quoted(selector)}, param: <its parameter>{has_more}}}"
    if more and words[more] == "exceededtransferlimit":  # ArcGIS, which takes no page number
        return f"paginate: {{type: offset, param: resultOffset{has_more}}}"
    if more or pages_left or any(around[selector] == "true" for selector in tokens):
        return f"paginate: {{type: page, param: page{has_more}}}"
    if not tokens and not (page and pages):
        for selector, total in (totals or numbers(_COUNT)).items():
            if total > count:
                return f"paginate: {{type: offset, param: offset, total: {_quoted(selector)}}}"
    return None


def _last_word(selector: str, around: Mapping[str, str | None]) -> str:
    """The last key in plain letters; for `next.href`, or the `href` beside `rel: next`, "next"."""
    if "@rel='next'" in selector:
        return "next"
    parts = [re.sub(r"[^a-z]", "", part.rpartition(":")[2]) for part in re.split(r"[./]", selector.lower())]
    parent = selector.rpartition(".")[0]
    if parts[-1] in ("href", "url", "uri", "link") and around.get(f"{parent}.rel") == "next":
        return "next"
    if parts[-2:] == ["odata", "count"]:
        return "odatacount"
    wrapped = parts[-1] in ("href", "url", "uri", "link", "value", "offset", "page") and parts[-2:-1] in (
        ["next"],
        ["nextpage"],
        ["total"],
    )
    return parts[-2] if wrapped else parts[-1]


def _is_link(text: str) -> bool:
    return text.startswith(("http://", "https://", "/", "?")) or "?" in text


def _quoted(selector: str) -> str:
    return selector if re.fullmatch(r"\w[\w.]*", selector) else msgspec.json.encode(selector).decode()
