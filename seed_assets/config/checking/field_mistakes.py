"""Where a source's fields, and the keys and SQL that name them, do not fit together."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal, InvalidOperation

from seed_assets.config.checking.request_mistakes import levels
from seed_assets.config.mistakes import Mistake, Where, unknown_fields
from seed_assets.config.queries import SqlReader
from seed_assets.config.rule import Field
from seed_assets.config.source import Source

_NUMBERS = ("int", "float", "decimal")
_TIMES = ("date", "datetime")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def field_mistakes(source: Source, sql: SqlReader) -> Iterator[Mistake]:
    before: list[str] = []
    seen: set[str] = set()
    for level_at, level in levels(source):
        if source.crawls:  # Its rules read different pages, so none has the fields of another.
            before, seen = [], set()
        elif source.fields and not level.fields:
            yield Mistake(level_at, 'give "fields" for the list and for every detail page, or for none of them')
        if level.unpivot and level.unpivot.name.lower() == level.unpivot.value.lower():
            yield Mistake((*level_at, "unpivot"), 'the "name" and "value" of unpivot must differ')
        for index, field in enumerate(level.fields):
            where = (*level_at, "fields", index)
            if field.name.lower() in seen:
                yield Mistake(where, f'there is already a field "{field.name}"; names must differ by more than case')
            yield from _keys(field, where)
            yield from _values(field, where)
            if field.expr:
                yield from sql.expression_mistakes(field.expr, (*where, "expr"), before)
            before.append(field.name)
            seen.add(field.name.lower())
    known = [field.name for field in source.fields] or None
    yield from unknown_fields(source.key, ("key",), known)
    if source.incremental:
        yield from unknown_fields([source.incremental.field], ("incremental", "field"), known)
        if any(field.expr for field in source.fields if field.name == source.incremental.field):
            message = 'incremental.field is sent as the source spelled it, so it cannot be an "expr" field'
            yield Mistake(("incremental", "field"), message)
    if not source.key and (source.duplicates.match, source.duplicates.keep) != ("exact", "all"):
        yield Mistake(("duplicates",), '"duplicates" compares rows by their "key"; add one')
    if source.where:
        yield from sql.expression_mistakes(source.where, ("where",), known)
    for index, check in enumerate(source.checks):
        yield from sql.expression_mistakes(check, ("checks", index), known)


def _keys(field: Field, where: Where) -> Iterator[Mistake]:
    origins = [key for key in ("selector", "value", "expr") if getattr(field, key) not in (None, ())]
    if len(origins) > 1:
        yield Mistake((*where, origins[1]), f'{field.name} has both "{origins[0]}" and "{origins[1]}"; keep one')
    if field.function and field.expr:
        yield Mistake((*where, "function"), f'{field.name} has both "expr" and "function"; keep one')
    if field.format and field.type not in _TIMES:
        yield Mistake((*where, "format"), f'"format" is for dates: give {field.name} "type: date" or "type: datetime"')
    for index, pattern in enumerate(field.format if field.type in _TIMES else ()):
        if "%" not in pattern and pattern not in ("epoch", "epoch_ms", "excel"):
            message = f'format "{pattern}" must be a strptime pattern such as "%d/%m/%Y", or epoch, epoch_ms or excel'
            yield Mistake((*where, "format", index), message)
    if field.decimal_mark and field.type not in _NUMBERS:
        yield Mistake((*where, "decimal_mark"), f'"decimal_mark" is for numbers: give {field.name} "type: float"')


def _values(field: Field, where: Where) -> Iterator[Mistake]:
    if field.expr and "type" not in field.model_fields_set:
        return
    bounds = {key: text for key in ("min", "max") if (text := getattr(field, key)) is not None}
    texts: dict[Where, str] = {(key,): text for key, text in bounds.items()}
    if field.type not in (*_NUMBERS, *_TIMES):
        for key, text in bounds.items():
            # As text, 9 is more than 100.
            if field.type != "string" or text == "now" or _ordinal(text, "float") is not None:
                message = f'"{key}" needs a number or a date, but {field.name} is a {field.type}; set its "type"'
                yield Mistake((*where, key), message)
        return
    texts |= {("allowed", index): text for index, text in enumerate(field.allowed or ())}
    texts |= {("default",): field.default} if field.default else {}
    for place, text in texts.items():
        if not _may_fit(text, field, is_bound=place[0] in bounds):
            yield Mistake(
                (*where, *place), f'{place[0]} "{text}" does not fit {field.name}, whose type is {field.type}'
            )
    low, high = (_ordinal(bounds.get(key, ""), field.type) for key in ("min", "max"))
    if low is not None and high is not None and low > high and not field.decimal_mark:
        yield Mistake((*where, "min"), f'the "min" of {field.name} is above its "max"')


def _may_fit(text: str, field: Field, is_bound: bool) -> bool:
    """Only what no spelling could explain is refused here; the cast itself has the last word."""
    if text == "now":
        return is_bound and field.type in _TIMES
    value = _ordinal(text, field.type)
    if field.type in _TIMES and _ISO_DAY.match(text) and not field.format:
        return value is not None
    if field.type == "int" and value is not None and not field.decimal_mark and not is_bound:
        return value == value.to_integral_value()
    return any(character.isdigit() for character in text)


def _ordinal(text: str, type: str) -> Decimal | None:
    try:
        value = Decimal(date.fromisoformat(text[:10]).toordinal() if type in _TIMES else text)
    except (ValueError, InvalidOperation):
        return None
    return value if value.is_finite() else None
