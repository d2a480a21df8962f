"""The names that columns and keys are given, and when two spellings are one name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import islice
from typing import TypeAlias

from seed_assets.errors import SourceError

KeyPath: TypeAlias = tuple[str, ...]

MAX_COLUMNS = 5000
# What replies usually call their list of records.
LIST_NAMES = frozenset(
    {"data", "items", "results", "result", "records", "rows", "value", "list", "features", "entries", "hits", "docs"}
)

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_SPACING = re.compile(r"[\s_\u200b\ufeff]+")


@lru_cache(maxsize=4096)
def snake_case(name: str) -> str:
    """`Daily AQI Value` and `dailyAQIValue` give `daily_aqi_value`. Empty for a name with no letter or digit."""
    words = _HUMP.sub(" ", unicodedata.normalize("NFKC", name)).lower()
    # Marks are kept because Thai and the Indic scripts write their vowels with them.
    return "_".join("".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in words).split())


def unique_names(names: Iterable[str]) -> list[str]:
    """Each in snake_case. A repeat becomes `name_2`, and a blank `column_3` after its position."""
    return _numbered([snake_case(name) or f"column_{position}" for position, name in enumerate(names, 1)])


def _numbered(wanted: list[str]) -> list[str]:
    taken = set(wanted)
    repeats: dict[str, int] = {}
    unique = []
    for name in wanted:
        number = repeats.get(name, 0) + 1
        while number > 1 and f"{name}_{number}" in taken:
            number += 1
        repeats[name] = number
        unique.append(f"{name}_{number}" if number > 1 else name)
        taken.add(unique[-1])
    return unique


@lru_cache(maxsize=4096)
def comparable(name: str) -> str:
    """Equal for names that differ only in case, spaces, underscores or width."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", name)).casefold()


def alike(name: str, other: str) -> bool:
    """Whether `userName`, `User Name` or `user-name` stands for `user_name`."""
    return comparable(snake_case(name) or name) == comparable(snake_case(other) or other)


class NestedNames:
    """Names the columns of nested records. A name depends only on its path and on `clashes`, which only grows."""

    def __init__(self, clashes: Iterable[KeyPath] = ()) -> None:
        self.clashes: frozenset[KeyPath] = frozenset()  # the paths that have met another of their name on one page
        self.parents: frozenset[str] = frozenset()  # the columns that others are nested in
        self._given: dict[KeyPath, str] = {}
        self._learn(frozenset(clashes), ())

    def of(self, paths: Collection[KeyPath]) -> list[str]:
        if any(path not in self._given for path in paths):
            self._learn(self.clashes, paths)
        if len(self._given) > MAX_COLUMNS:
            raise too_many_columns()
        names = [self._given[path] for path in paths]
        if len(set(names)) == len(names):
            return names
        uses = Counter(names)
        self._learn(self.clashes.union(path for path in paths if uses[self._given[path]] > 1), ())
        return self.of(paths)

    def _learn(self, clashes: frozenset[KeyPath], paths: Collection[KeyPath]) -> None:
        # Of `id` and `_id`, the one that needs no change keeps its name.
        ranked = sorted(clashes, key=lambda path: (len(path), path != (_joined(path),), path))
        self._given |= {path: _joined(path) for path in paths if path not in self._given}
        self._given |= zip(ranked, _numbered(list(map(_joined, ranked))), strict=True)
        above = {path[:depth] for path in self._given for depth in range(len(path))}
        self.clashes, self.parents = clashes, frozenset(name for path, name in self._given.items() if path in above)


def too_many_columns() -> SourceError:
    return SourceError(
        f"the records have more than {MAX_COLUMNS:,} different keys; name the wanted ones in `fields`, or, "
        "if each key holds a record, end `list_selector` with `*`"
    )


def listing(names: Iterable[str]) -> str:
    """The first few, for a message."""
    shown = list(islice(names, 21))
    return ", ".join(name[:60] for name in shown[:20]) + (", …" if len(shown) > 20 else "") or "none"


def _joined(path: KeyPath) -> str:
    return "_".join(filter(None, map(snake_case, path))) or "value"
