"""Where the records of a JSON document are, and the values that they have."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import msgspec

from seed_assets.config.rule import Field, ParseRule
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.drafting.candidates import Candidate, Keys
from seed_assets.drafting.sampling import read
from seed_assets.errors import SourceError
from seed_assets.extraction.names import LIST_NAMES, snake_case, unique_names
from seed_assets.extraction.page import Document
from seed_assets.extraction.reader import Reader

Path = tuple[str | int | None, ...]  # None is every member

MOST_FIELDS = 150
_MOST_LISTS = 8
_ABOUT_THE_LIST = re.compile(
    r"_?(links?|errors?|warnings?|messages?|fields|columns|facets?|meta(data)?|included|headers|aggregations|schema)"
)
_WRAPPERS = ("properties", "attributes", "fields", "node", "_source", "data", "item")


@dataclass(frozen=True)
class _List:
    path: Path
    records: Sequence[Any]
    in_columns: bool = False
    header: Sequence[str] = ()  # of records that are arrays, where it stands beside them


def candidates(source: Source, limits: Limits, document: Document, rule: Keys) -> list[Candidate]:
    def records_by(keys: Keys) -> list[Any]:
        return _records(source, ParseRule.model_validate(keys), limits, document)

    root = root_of(source, limits, document, rule)
    if not rule:
        with suppress(SourceError):
            if len(lines := records_by({})) > 1 and lines != root and (isinstance(root, dict) or root in lines):
                return [_candidate(source, {}, _List((), lines))]
    found = []
    is_plain = not rule and isinstance(document.body, bytes)
    for place in sorted(_lists(root, (), None), key=_score, reverse=True)[:_MOST_LISTS]:
        keys = rule | ({"list_selector": selector_of(place.path)} if place.path or rule else {})
        keys |= {"layout": "columns"} if place.in_columns else {}
        with suppress(SourceError):
            records = place.records if is_plain and not place.in_columns else records_by(keys)
            found.append(_candidate(source, keys, _List(place.path, records, place.in_columns, place.header)))
    if isinstance(root, dict) and root and not rule:
        is_record = any(snake_case(key) == "id" for key in root) and not LIST_NAMES & root.keys()
        whole = _candidate(source, {"list_selector": "."}, _List((), [root]))
        doubt = None if is_record else "it is one object, and no list"
        found.append(Candidate(source.source_type, whole.rule, 1, 60 * is_record, whole.example, doubt))
    return found


def selectors(source: Source, rule: ParseRule, limits: Limits, document: Document) -> list[str]:
    """Of every value in the rule's records, and of the objects that hold them."""
    paths = _leaves(_records(source, rule, limits, document))
    return list(dict.fromkeys(selector_of(path[:depth]) for path in paths for depth in range(len(path), 0, -1)))


def _records(source: Source, rule: ParseRule, limits: Limits, document: Document) -> list[Any]:
    whole = Field(name="record", selector=(".",), type="json")
    sample = read(source, rule.model_copy(update={"fields": (whole,)}), limits, document)
    return [_decoded(text) for text in sample.text["record"].fill_null("null")]


def root_of(source: Source, limits: Limits, document: Document, rule: Keys) -> Any:
    """Of a document that is too large to hold, only what the reader keeps of it."""
    page = Reader(source, ParseRule(embedded=rule.get("embedded")), limits).open(document)
    text = page.value("$")
    return _decoded(text) if text else None


def _decoded(text: str) -> Any:
    """Only the structure matters here, so a value that Python cannot hold may stay text."""
    try:
        return msgspec.json.Decoder(float_hook=float).decode(text)
    except msgspec.DecodeError:
        return text


def selector_of(path: Path) -> str:
    steps = []
    for step in path:
        if not isinstance(step, str):
            steps.append("[*]" if step is None else f"[{step}]")
        elif re.fullmatch(r"[^.\[\]*$\s]([^.\[\]]*[^.\[\]\s])?", step) and step not in ("_url", "_fetched_at"):
            steps.append(f".{step}")
        else:
            steps.append(f"['{step}']" if '"' in step else f'["{step}"]')
    return "".join(steps).removeprefix(".") or "."


def _lists(value: Any, path: Path, parent: Any) -> Iterator[_List]:
    if len(path) > 8:
        return
    if isinstance(value, list) and value:
        if len(value) == 2 and isinstance(value[0], dict) and isinstance(value[1], list):
            yield from _lists(value[1], (*path, 1), None)
            return
        yield _List(path, value, header=_header_beside(value, parent))
        first = value[0]
        for key, inner in first.items() if isinstance(first, dict) else ():
            is_wrapper = len(value) == 1 or key in LIST_NAMES
            if is_wrapper and isinstance(inner, list | dict):
                yield from _lists(inner, (*path, None, key), first)
    elif isinstance(value, dict):
        arrays = [inner for inner in value.values() if isinstance(inner, list)]
        is_flat = not any(isinstance(item, dict | list) for array in arrays for item in array[:5])
        if len(arrays) > 1 and is_flat and len({len(array) for array in arrays}) == 1 and arrays[0]:
            yield _List(
                path,
                [dict(zip(map(str, range(len(arrays))), row, strict=True)) for row in zip(*arrays, strict=True)],
                True,
            )
            return
        members = list(value.values())
        are_objects = len(members) > 2 and all(isinstance(member, dict) and member for member in members)
        if are_objects and 2 * len(set(members[0]).intersection(*members[1:20])) > len(members[0]):
            yield _List((*path, None), members)
            return
        for key, inner in islice(value.items(), 200):
            yield from _lists(inner, (*path, key), value)


def _header_beside(records: list[Any], parent: Any) -> list[str]:
    for key in ("columns", "fields", "headers", "column_names") if isinstance(parent, dict) else ():
        if (
            isinstance(records[0], list)
            and isinstance(names := parent.get(key), list)
            and len(names) == len(records[0])
        ):
            return [str(name.get("name") or name.get("id") if isinstance(name, dict) else name) for name in names]
    return []


def _score(found: _List) -> float:
    first = found.records[0]
    width = len(_leaves([first])) if isinstance(first, dict | list) else 0.1
    keys = [step for step in found.path if isinstance(step, str)]
    weight = 0.05 if any(map(_ABOUT_THE_LIST.fullmatch, keys)) else 2 if not keys or keys[-1] in LIST_NAMES else 1
    return float(10 * math.pow(len(found.records), 0.8) * math.sqrt(min(width, 12)) * weight)


def _candidate(source: Source, rule: Keys, found: _List) -> Candidate:
    records, header = found.records, found.header
    first = records[0]
    headed = not header and len(records) > 2 and isinstance(first, list) and _is_header(first, records[1])
    fields = _fields(records, first if headed else header)
    rule = rule | ({"fields": fields} if 0 < len(fields) <= MOST_FIELDS else {})
    example = msgspec.json.encode(records[headed]).decode()[:200]
    last = found.path[-1] if found.path else ""
    doubt = "it describes the reply" if isinstance(last, str) and _ABOUT_THE_LIST.fullmatch(last) else None
    notes = ("Each record is the value of a key, and those keys are not collected.",) * (last is None)
    return Candidate(source.source_type, rule, len(records) - headed, _score(found), example, doubt, headed, notes)


def _is_header(first: list[Any], second: Any) -> bool:
    is_words = all(isinstance(cell, str) and re.match(r"[^\W\d]", cell) for cell in first)
    return is_words and isinstance(second, list) and any(re.fullmatch(r"-?[\d.]+", str(cell)) for cell in second)


def _leaves(records: Sequence[Any]) -> dict[Path, list[Any]]:
    leaves: dict[Path, list[Any]] = {}

    def add(value: Any, path: Path) -> None:
        if (isinstance(value, dict) and value and len(path) < 6) or (isinstance(value, list) and not path):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                add(inner, (*path, key))
        else:
            leaves.setdefault(path, []).append(value)

    for record in records:
        add(record, ())
    # A null where others have an object is no column.
    parents = {path[:depth] for path in leaves for depth in range(len(path))}
    return {path: values for path, values in leaves.items() if path not in parents or any(values)}


def _fields(records: Sequence[Any], header: Sequence[str]) -> list[Keys]:
    leaves = _leaves(records)

    def name(path: Path) -> str:
        if len(path) == 1 and isinstance(at := path[0], int):
            return header[at] if at < len(header) else f"column_{at + 1}"
        return "_".join(filter(None, (snake_case(str(step)) for step in path))) or "value"

    short = {path: name(path[1:] if len(path) > 1 and path[0] in _WRAPPERS else path) for path in leaves}
    uses = Counter(short.values())
    # Of `id` and `_id`, the one that needs no change keeps its name.
    order = sorted(leaves, key=lambda path: path != (short[path],))
    names = dict(zip(order, unique_names(short[p] if uses[short[p]] == 1 else name(p) for p in order), strict=True))
    fields = []
    for path, values in leaves.items():
        keys: Keys = {"name": names[path]} | ({} if path == (names[path],) else {"selector": selector_of(path)})
        nested = [value for value in values if isinstance(value, dict | list)]
        is_texts = all(isinstance(v, list) and all(isinstance(item, str) for item in v) for v in nested)
        if nested and len(nested) == len(values) - values.count(None):
            keys |= {"all": True} if is_texts and any(nested) else {"type": "json"}
        fields.append(keys | ({"optional": True} if 2 * len(values) < len(records) else {}))
    return fields
