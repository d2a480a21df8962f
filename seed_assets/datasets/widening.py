"""One type for a field that several inputs hold, chosen so that no value changes."""

from collections.abc import Iterator, Sequence

from seed_assets.datasets.tables import INSTANT, TIMES, Table, is_number, scale
from seed_assets.datasets.workspace import Workspace
from seed_assets.errors import DatasetError
from seed_assets.storage.sql import name

Holder = tuple[Table, str]  # an input, and its spelling of the field


def stacked_type(work: Workspace, holders: Sequence[Holder]) -> str:
    """Text is the last resort, as it holds anything."""
    holders = _deciding(work, holders)
    kinds = {_type(holder) for holder in holders}
    if len(kinds) == 1:
        return kinds.pop()
    if kinds <= set(TIMES):
        return INSTANT
    text = "VARCHAR[]" if all(kind.endswith("[]") for kind in kinds) else "VARCHAR"
    return next((kind for kind in _wider(kinds) if _misfit(work, holders, kind) is None), text)


def key_type(work: Workspace, holders: Sequence[Holder]) -> str:
    holders = _deciding(work, holders)
    kinds = {_type(holder) for holder in holders}
    if len(kinds) == 1:
        return kinds.pop()
    example = None
    for kind in _wider(kinds - {"VARCHAR"}):
        if (example := _misfit(work, holders, kind)) is None:
            return kind
    # Beside whole numbers, "A7" is just another key; "007" might mean 7, and might not.
    texts = [holder for holder in holders if _type(holder) == "VARCHAR"]
    odd = "TRY_CAST({0} AS DOUBLE) IS NOT NULL AND TRY_CAST({0} AS HUGEINT)::VARCHAR IS DISTINCT FROM {0}"
    if kinds == {"VARCHAR", "BIGINT"}:
        examples = (_example(work, holder, odd.format(name(holder[1]))) for holder in texts)
        if (example := next(filter(None, examples), None)) is None:
            return "VARCHAR"
    types = " and ".join(f"{type_name(_type(holder))} in {holder[0].name}" for holder in holders)
    misfit = f", and {example} has no exact match in the other type" if example else ""
    raise DatasetError(f'the key "{holders[0][1]}" is {types}{misfit}; give it one `type` in every input')


def cast(value: str, own: str, wanted: str, function: str = "CAST") -> str:
    if own == wanted:
        return value
    if is_number(own) and is_number(wanted) and "DOUBLE" in (own, wanted):
        value += "::VARCHAR"  # by way of its digits, so that 0.1 stays 0.1
    return f"{function}({value} AS {wanted})"


def type_name(kind: str) -> str:
    """As the config spells it."""
    if kind.endswith("[]"):
        return f"list of {type_name(kind[:-2])}"
    names = {"VARCHAR": "string", "BIGINT": "int", "DOUBLE": "float", "BOOLEAN": "bool", INSTANT: "datetime"}
    return names.get(kind, "datetime" if kind == "TIMESTAMP" else kind.partition("(")[0].lower())


def _type(holder: Holder) -> str:
    return holder[0].fields[holder[1]].type


def _deciding(work: Workspace, holders: Sequence[Holder]) -> Sequence[Holder]:
    """A column with no values has no say."""
    if len({_type(holder) for holder in holders}) == 1:
        return holders
    return [holder for holder in holders if _example(work, holder, "true")] or holders[:1]


def _wider(kinds: set[str]) -> Iterator[str]:
    """The types that might hold all of these, best first."""
    if len(kinds) == 1:
        yield from kinds
    elif kinds <= set(TIMES):
        yield "DATE" if "DATE" in kinds else INSTANT
    elif all(map(is_number, kinds)):
        places = max(scale(kind) or 0 for kind in kinds)
        if "DOUBLE" in kinds:
            yield "DOUBLE"
        yield f"DECIMAL(38,{places})"
        if "DOUBLE" in kinds:
            yield f"DECIMAL(38,{max(places, 18)})"


def _misfit(work: Workspace, holders: Sequence[Holder], wanted: str) -> str | None:
    """A value that would not come back the same from the wanted type."""
    for holder in holders:
        own, value = _type(holder), name(holder[1])
        back = cast(cast(value, own, wanted, "TRY_CAST"), wanted, own, "TRY_CAST")
        if own != wanted and (example := _example(work, holder, f"{back} IS DISTINCT FROM {value}")):
            return example
    return None


def _example(work: Workspace, holder: Holder, condition: str) -> str | None:
    table, value = holder[0], name(holder[1])
    found = work.rows(
        f"SELECT {value}::VARCHAR FROM {table.relation} WHERE {value} IS NOT NULL AND {condition} LIMIT 1"
    )
    return f'"{found[0][0]}" of {table.name}' if found else None
