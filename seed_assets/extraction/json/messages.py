"""Notices a reply that is a service's complaint, though it came with status 200."""

import re
from collections.abc import Sequence
from functools import lru_cache

from seed_assets.config.rule import Field
from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import ORIGINS
from seed_assets.extraction.json.records import excerpt, finds
from seed_assets.extraction.json.values import Values, kind, text_of
from seed_assets.extraction.names import snake_case

NO_RECORD = "is the whole reply, so there is no such record"

_ERROR = re.compile(r"errors?|err(or)?_?(message|msg|description|text|code)|err|exception|fault")
_MESSAGE = re.compile(r"messages?|msg|detail")
_BESIDE = re.compile(
    r"(status_?)?code|status|success|ok|reason|type|title|instance|details|path|timestamp|documentation_url"
    r"|(request|trace)_?id|retry_after"
)
_NOTHING = re.compile(r"(?i)|null|none|false|ok|success|no errors?|0+|\[\s*\]|\{\s*\}")
_FAILED = re.compile(r"(?i)error|fail(ed|ure)?")
_WELL = re.compile(r"(?i)true|ok|success(ful)?|2\d\d")


def refuse_complaint(root: Values, fields: Sequence[Field], *, is_list: bool) -> None:
    """For a reply that would be one record. In a list, that record must have nothing but a complaint's keys."""
    if kind(root.items[0]) in b"[" and len(root.arrays[0]) == 1:
        root, is_list = root.at(0), True
    if kind(root.items[0]) not in b"{" or not (words := _words(tuple(root.objects[0]))):
        return
    members = {snake_case(key): item for key, item in root.objects[0].items()}
    texts = {key: text_of(members[key]) or "" for key in words}
    is_bare = all(key in texts or kind(item) in b"n" for key, item in members.items())
    # A number under `error` is as likely to be a measurement's.
    said = [key for key in words if not _NOTHING.fullmatch(texts[key]) and (is_bare or kind(members[key]) in b'"{[t')]
    has_message = any(map(_MESSAGE.fullmatch, said))
    has_failed = "false" in (texts.get("success"), texts.get("ok")) or _FAILED.fullmatch(texts.get("status", ""))
    is_complaint = (
        any(map(_ERROR.fullmatch, said))
        or (has_failed and (is_bare or has_message))
        or (is_bare and has_message and not is_list and not any(map(_WELL.fullmatch, texts.values())))
    )
    if is_complaint and (is_bare or not is_list) and not _is_asked_for(root, fields):
        raise SourceError(
            f"the reply is an error message, not a record: {excerpt(root.items[0])}. "
            "If it is data, add `list_selector: .` to parse_rule"
        )


@lru_cache(256)
def _words(keys: tuple[str, ...]) -> list[str]:
    """Those of the keys that complaints have."""
    return [key for key in map(snake_case, keys) if any(known.fullmatch(key) for known in (_ERROR, _MESSAGE, _BESIDE))]


def _is_asked_for(root: Values, fields: Sequence[Field]) -> bool:
    """Whether it has all of the declared fields, or one that no complaint has."""
    own = [field for field in fields if field.selectors[0] not in ORIGINS]
    found = [text for field in own for text in field.selectors if finds(root, field, text)]
    is_whole = bool(own) and len(found) >= len(own)
    return is_whole or any(not (_BESIDE.fullmatch(key) or _MESSAGE.fullmatch(key)) for key in map(snake_case, found))
