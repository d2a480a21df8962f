"""What a source's own values have shown so far: how to read them, and which types they have."""

import msgspec

from seed_assets.config.source import Source

MAX_DIGITS = 38
FLOAT_DIGITS = 15

# Two inferred types that are not settled. Both are stored as text.
EMPTY = "empty"  # nothing but nulls
BLANK = "blank"  # nothing but nulls and null words, which are text until a number or date turns up

_CHAINS = (("int", "float", "decimal"), ("date", "datetime"))


class Shape(msgspec.Struct, frozen=True):
    """An inferred type, with the most digits seen before and after the decimal mark."""

    type: str = EMPTY
    whole: int = 0
    scale: int = 0


class Tally(msgspec.Struct, frozen=True, array_like=True):
    """How many values of one walk fit only the first reading, only the second, or both; and the one applied."""

    first: int = 0
    second: int = 0
    open: int = 0
    applied: str | None = None


class Knowledge(msgspec.Struct, frozen=True):
    """`readings` is by scope and field. `tallies` carries the walks of one batch over to the next."""

    readings: dict[str, dict[str, str]] = {}
    types: dict[str, str] = {}
    digits: dict[str, tuple[int, int]] = {}
    tallies: dict[str, Tally] = {}
    clashes: frozenset[tuple[str, ...]] = frozenset()  # keys such as `id` and `_id`, which would have one name

    def shape(self, field: str) -> Shape:
        return Shape(self.types.get(field, EMPTY), *self.digits.get(field, (0, 0)))


def widen(one: Shape, other: Shape) -> Shape:
    """The narrowest shape that holds the values of both."""
    for unsettled in (EMPTY, BLANK):
        if unsettled in (one.type, other.type):
            return other if one.type == unsettled else one
    kinds = {one.type, other.type}
    chain = next((chain for chain in _CHAINS if kinds <= set(chain)), None)
    if chain is None:
        return one if len(kinds) == 1 else Shape("string")
    kind = max(kinds, key=chain.index)
    if kind == "float" and any(shape.type == "int" and shape.whole > FLOAT_DIGITS for shape in (one, other)):
        kind = "decimal"
    whole, scale = max(one.whole, other.whole), max(one.scale, other.scale)
    return Shape("string") if kind == "decimal" and whole + scale > MAX_DIGITS else Shape(kind, whole, scale)


def with_shapes(known: Knowledge, shapes: dict[str, Shape]) -> Knowledge:
    widened = {field: widen(known.shape(field), shapes.get(field, Shape())) for field in {**known.types, **shapes}}
    return msgspec.structs.replace(
        known,
        types={field: shape.type for field, shape in widened.items()},
        digits={field: (shape.whole, shape.scale) for field, shape in widened.items() if shape.whole or shape.scale},
    )


def combine(older: Knowledge, newer: Knowledge) -> Knowledge:
    """Types widen, whichever comes first; the newer reading wins."""
    readings = {
        scope: {**older.readings.get(scope, {}), **newer.readings.get(scope, {})}
        for scope in {**older.readings, **newer.readings}
    }
    merged = Knowledge(readings, older.types, older.digits, newer.tallies, older.clashes | newer.clashes)
    return with_shapes(merged, {field: newer.shape(field) for field in newer.types})


def outdated(used: dict[str, str], now: dict[str, str]) -> bool:
    """Whether rows cast with the types `used` must be cast again from their text.

    If not, a plain cast of each stored column to its present type gives the same values.
    """
    lossless = {(BLANK, "string"), ("int", "float"), ("int", "decimal")}
    changes = {(kind, now.get(field, kind)) for field, kind in used.items()}
    return any(old not in (new, EMPTY) and (old, new) not in lossless for old, new in changes)


def field_types(source: Source, known: Knowledge) -> dict[str, str]:
    """Every field's type, in the order of the columns."""
    inferred = {field: "string" if kind in (EMPTY, BLANK) else kind for field, kind in known.types.items()}
    declared = {}
    for field in source.fields:
        if field.expr and "type" not in field.model_fields_set:
            declared[field.name] = inferred.get(field.name, "string")
        else:
            declared[field.name] = f"list<{field.type}>" if field.all else field.type
    return declared or inferred
