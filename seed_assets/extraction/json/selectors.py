"""JSON selectors: `a.b`, `[1]`, `data[-1].id`, `items[*].tags`, `$.timezone`, `["a.b"].c`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, repeat
from typing import TypeAlias

from seed_assets.errors import SourceError
from seed_assets.extraction.json.syntax import Text
from seed_assets.extraction.json.values import VOID, Values
from seed_assets.extraction.names import alike, snake_case

Step: TypeAlias = str | int | None  # a key, an index, or every member

_STEP = re.compile(r"""\.?\[(?:(-?\d+)|\*?|"([^"]*)"|'([^']*)')\]|(?:^|\.)([^.\[\]]+)""")


@dataclass(frozen=True, slots=True)
class Selector:
    key: str | None  # the whole selector as one key, where its steps read otherwise
    steps: tuple[Step, ...]
    from_root: bool


@dataclass(frozen=True, slots=True)
class Matches:
    values: Values
    owners: Sequence[int] | None = None  # which starting value each came from, after a `*`

    def grouped(self, count: int) -> list[list[Text]]:
        groups: list[list[Text]] = [[] for _ in range(count)]
        for owner, item in zip(range(count) if self.owners is None else self.owners, self.values.items, strict=True):
            if item:
                groups[owner].append(item)
        return groups


@lru_cache(maxsize=1024)
def parse(selector: str) -> Selector:
    from_root = selector == "$" or selector.startswith(("$.", "$["))
    path = (selector[1:] if from_root else selector).removeprefix(".")
    matches = list(_STEP.finditer(path))
    if "".join(match[0] for match in matches) != path:
        return Selector(None, (path if from_root else selector,), from_root)
    steps = tuple(map(_step, matches))
    key = path if from_root else selector
    return Selector(None if steps in ((key,), ()) else key, steps, from_root)


def select(start: Values, selector: Selector) -> Matches:
    """Without a `*`, one match for each starting value, which may be absent."""
    whole = start.key(selector.key).items if selector.key else ()
    has_key = any(whole) and any(item and item is not VOID for item in whole)
    if has_key and all(whole):
        return Matches(Values(whole))
    matches = Matches(start)
    for step in selector.steps:
        if step is None:
            matches = spread(matches, matches.values.members())
        else:
            values = matches.values
            matches = Matches(values.at(step) if isinstance(step, int) else values.key(step), matches.owners)
    if has_key and matches.owners is None:
        return Matches(Values([own or other for own, other in zip(whole, matches.values.items, strict=True)]))
    return matches


def spread(matches: Matches, members: Sequence[Sequence[Text]]) -> Matches:
    """Puts each match's members in its place."""
    owners = range(len(members)) if matches.owners is None else matches.owners
    return Matches(
        Values(list(chain.from_iterable(members)), matches.values.layout),
        list(chain.from_iterable(map(repeat, owners, map(len, members)))),
    )


def unpacked(matches: Matches) -> Matches:
    """Arrays give their elements, nulls nothing, and any other value itself."""
    values = matches.values
    kinds = values.kinds
    if not any(special in kinds for special in b"[n "):
        return matches
    triples = zip(values.arrays, values.items, kinds, strict=True)
    return spread(matches, [array if first in b"[n " else (item,) for array, item, first in triples])


def by_name(records: Values, name: str) -> Values:
    """The key of that name, or else one spelled otherwise: `user_name` finds `userName`, then `user.name`."""
    exact = records.key(name)
    if all(exact.items):
        return exact
    keys, parents = _spellings(name, tuple(records.keys))
    found = [records.key(key).items for key in keys]
    for own, *others in zip(exact.items, *found, strict=True) if len(found) > 1 else ():
        if not own and len({bytes(other) for other in others if other}) > 1:
            raise SourceError(f'field "{name}" fits the keys {" and ".join(keys)}; choose one with `selector`')
    found += [by_name(records.key(key), rest).items for key, rest in parents]
    items = exact.items
    for more in found:
        items = [own or other for own, other in zip(items, more, strict=True)] if any(items) else more
    return Values(items, exact.layout)


@lru_cache(maxsize=256)
def _spellings(name: str, keys: tuple[str, ...]) -> tuple[list[str], list[tuple[str, str]]]:
    """The other keys that are alike; and those that the name starts with, each with the rest of the name."""
    stem = snake_case(name)
    parents = [(key, stem.removeprefix(start)) for key in keys if stem.startswith(start := snake_case(key) + "_")]
    return [key for key in keys if key != name and alike(key, name)], parents


def _step(match: re.Match[str]) -> Step:
    index, double, single, bare = match.groups()
    if index:
        return int(index)
    return next((key for key in (double, single, bare if bare != "*" else None) if key is not None), None)
