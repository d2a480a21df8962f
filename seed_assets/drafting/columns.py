"""Each field's type and format, from the inference of a run, checked by casting the sample as declared."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from seed_assets.cleaning.batch import Cleaned, clean, tidy
from seed_assets.cleaning.doubts import patterns
from seed_assets.cleaning.knowledge import Knowledge, field_types
from seed_assets.cleaning.parsed import ORDERS
from seed_assets.cleaning.text import is_null_word
from seed_assets.config.source import Source
from seed_assets.drafting.candidates import Keys
from seed_assets.drafting.sampling import only, with_rule

_CODE = re.compile(r"(.*_)?(zip|zipcode|postcode|postal|phone|tel|fax|isbn|ean|upc|sku|fips|code|version)")
_MEASURE = re.compile(
    r"(.*_)?(price|amount|cost|total|rate|ratio|score|rating|value|temp|temperature|lat|lon|lng|latitude|longitude|"
    r"weight|height|mag|depth|percent|mean|avg|balance)"
)
_MOMENT = re.compile(r"(.*_)?(time|timestamp|ts|dt|date|created|updated|modified|published|at|utc)")
_SIGN = r"(?:[A-Z]{0,2}[$€£¥₹]|%|元|CHF|EUR|USD|GBP)"
_NUMBER = r"-?\d(?:[\d.,]*\d)?"
DAY = r"\d{4}[-/.年]\d{1,2}[-/.月]\d{1,2}日?(?:[ T]\d{1,2}:\d\d(?::\d\d)?)?"
_NAMES = {"date": "date", "datetime": "time", "decimal": "price", "int": "number", "float": "number"}


@dataclass(frozen=True)
class Typed:
    fields: list[Keys]
    notes: dict[str, str]  # by field
    rows: pl.DataFrame


def typed(source: Source, fields: list[Keys], text: pl.DataFrame, is_whole: bool) -> Typed:
    """`is_whole` says that the text is all that the source has, so that no other values are to be expected."""
    if cut := [field["name"] for field in fields if "regex" in field]:
        text = text.with_columns(tidy(text, with_rule(source, {"fields": fields}), cut))
    plain = [field["name"] for field in fields if "type" not in field and not field.get("all")]
    if not plain:
        return Typed(fields, {}, clean(text, with_rule(source, {"fields": fields}), Knowledge()).rows)
    found = clean(only(text, plain), with_rule(source, {}), Knowledge())
    inferred = field_types(with_rule(source, {}), found.known)
    is_page = source.source_type == "web_list" and not source.parse_rule.embedded
    casts = {name: _cast(text[name], inferred[name], is_whole, is_page) for name in plain}
    # Declared as an int, `1,234` would be taken for a count.
    notes = {name: _choice(text[name], inferred[name]) for name in _undecided(found, text, plain)}
    casts |= {name: {} for name in notes}
    while True:
        drafted = [field | casts.get(field["name"], {}) for field in fields]
        cleaned = clean(text, with_rule(source, {"fields": drafted}), Knowledge())
        failed = set(cleaned.rows["_findings"].drop_nulls().explode().drop_nulls().struct.field("field"))
        doubtful = _undecided(cleaned, text, [name for name in casts if casts[name]])
        for name in doubtful:
            notes[name] = _choice(text[name], casts[name]["type"])
        if not (wrong := {name for name in (*failed, *doubtful) if casts.get(name)}):
            break
        casts |= {name: {} for name in wrong}
    explicit = [_explicit(source, field, text, cleaned.known, cleaned.rows) for field in drafted]
    return Typed(explicit, notes, cleaned.rows)


def named_by_type(fields: list[Keys]) -> dict[str, str]:
    """Better names for the fields of a page that gave them none."""
    taken, better = {field["name"] for field in fields}, {}
    for field in fields:
        counted = re.search(r"\) ([a-z]{4,})$", field.get("regex", ""))
        name = f"{counted[1]}_count" if counted else _NAMES.get(field.get("type", ""))
        if name and name not in taken and re.fullmatch(r"(text|description)(_\d+)?", field["name"]):
            better[field["name"]] = name
            taken.add(name)
    return better


def _cast(column: pl.Series, inferred: str, is_whole: bool, is_page: bool) -> Keys:
    """What is worth trying. It is dropped again if any value fails it."""
    name, values = column.name, column.drop_nulls().str.strip_chars().unique(maintain_order=True)
    values = values.filter((values != "") & ~is_null_word(values))

    def all_are(pattern: str) -> bool:
        return bool(len(values)) and values.str.contains(f"^(?:{pattern})$").all()

    if _CODE.fullmatch(name) and inferred in ("int", "float"):
        return {}
    if inferred == "int" and _MOMENT.fullmatch(name):
        for pattern, keys in (
            (r"[12]\d{9}", {"type": "datetime", "format": "epoch"}),
            (r"[12]\d{12}", {"type": "datetime", "format": "epoch_ms"}),
            (r"(?:19|20)\d\d[01]\d[0-3]\d", {"type": "date"}),
        ):
            if all_are(pattern):
                return keys
    if inferred == "int" and not is_whole and _MEASURE.fullmatch(name):
        return {"type": "float"}
    if inferred != "string":
        return {"type": inferred}
    if all_are(r"https?://[^\s{]+") and is_page:
        return {"type": "url"}
    if all_are(rf"-?{_SIGN} ?{_NUMBER}|{_NUMBER} ?{_SIGN}"):
        signs = values.str.extract(f"({_SIGN})").unique()
        if len(signs) == 1:
            return {"type": "float" if signs[0] == "%" else "decimal", "unit": signs[0]}
    if is_page and name not in ("title", "name") and len(values) and (inner := _within_text(values)):
        return inner
    return _with_gaps(values)


def _within_text(values: pl.Series) -> Keys:
    """A date or number with the same words around it in every record: "[2024-03-01]", "12 comments"."""
    for pattern in (DAY, _NUMBER):
        if not (values.str.count_matches(pattern) == 1).all():
            continue
        inner = values.str.extract(f"({pattern})")
        around = values.str.replace(pattern, "\0").str.replace(r"(\pL)s\b", "$1").unique()
        if len(around) > 1 or len(around[0]) > 30 or around[0] == "\0":
            continue
        if pattern == DAY:
            return {"regex": f"({DAY})", "type": "datetime" if inner.str.contains(":").any() else "date"}
        before, _, after = around[0].partition("\0")
        if inner.str.contains(r"^-|^0\d").any() or (before and not re.search(rf"(?:[:：(]|{_SIGN}) ?$", before)):
            continue
        # The unit is part of the pattern, so that "5 g" among "5 kg" is an issue and not a wrong number.
        unit = min(values.str.extract(f"{_NUMBER}(.*)"), key=len).removesuffix("s")
        regex = r"(\d[\d.,]*)" + re.sub(r"([^\w\s])", r"\\\1", unit) if unit.strip() else f"({_NUMBER})"
        if unit.isascii() or unit.strip().isalpha():
            # Beside a short unit such as kg, a comma may be a decimal one.
            fraction = r"\.|,\d\d?$" if len(unit.strip()) > 3 else "[.,]"
            is_count = not inner.str.contains(fraction).any() and not re.search(_SIGN, before + after)
            return {"regex": regex, "type": "int" if is_count else "decimal"}
    return {}


def _with_gaps(values: pl.Series) -> Keys:
    """Numbers among which a few marks such as `..` or `***` stand for none."""
    is_number = values.str.contains(r"^-?(?:0|[1-9][\d,]*)?(?:\.\d+)?$") & values.str.contains(r"\d")
    gaps = values.filter(~is_number)
    if 0 < len(gaps) <= 3 and is_number.sum() >= 5 and gaps.str.contains(r"^(?:[.*?…_-]+|(?i:missing|n\.a\.))$").all():
        is_whole = not values.filter(is_number).str.contains(r"[.,]").any()
        return {"type": "int" if is_whole else "float", "missing": gaps.to_list()}
    return {}


def _undecided(cleaned: Cleaned, text: pl.DataFrame, names: Iterable[str]) -> list[str]:
    """A value with two readings is left null, by a field that has a tally of such values and no reading."""
    tallies = {name: cleaned.known.tallies.get(f"0 {name} ") for name in names if cleaned.undecided}
    return [
        name
        for name, tally in tallies.items()
        if tally and tally.open and not tally.applied and cleaned.rows[name].null_count() > text[name].null_count()
    ]


def _choice(column: pl.Series, kind: str) -> str:
    values = column.drop_nulls().str.strip_chars()
    if kind in ("date", "datetime"):
        example = _dated(values) or ""
        options = [f'format: "{pattern}"' for pattern in patterns(example)]
    else:
        example = next(iter(values.filter(values.str.contains(r"\d[.,]\d{3}\b"))), "")
        kind, options = "decimal", ['decimal_mark: "."', 'decimal_mark: ","']
    return f'"{example}" has two readings, so it stays text; add `type: {kind}` with `{options[0]}` or `{options[1]}`'


def _dated(values: pl.Series) -> str | None:
    return next(iter(values.filter(values.str.contains(r"^\D*\d\d?\D+\d\d?\D+\d"))), None)


def _explicit(source: Source, field: Keys, text: pl.DataFrame, known: Knowledge, rows: pl.DataFrame) -> Keys:
    """Writes down the reading that these values showed, as those of a later day may not show it."""
    name = field["name"]
    reading, tally = known.readings.get("", {}).get(name), known.tallies.get(f"0 {name} ")
    reading = (tally and tally.applied) or reading
    if reading in ORDERS and "regex" not in field and (example := _dated(text[name].drop_nulls().str.strip_chars())):
        dated = field | {"format": patterns(example)[ORDERS.index(reading)]}
        again = clean(only(text, [name]), with_rule(source, {"fields": [dated]}), Knowledge())
        return dated if again.rows[name].equals(rows[name]) else field
    if reading == "," or (reading == "." and tally and tally.open and text["_mark"].has_nulls()):
        return field | {"decimal_mark": reading}
    return field
