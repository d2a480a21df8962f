"""The names that columns and keys are given, and when two spellings are one name."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import count, islice

from seed_assets.errors import SourceError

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
    wanted = [snake_case(name) or f"column_{position}" for position, name in enumerate(names, 1)]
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
    """Names the columns of nested records. It remembers, so a clash on a later page renames nothing."""

    def __init__(self) -> None:
        self._given: dict[tuple[str, ...], str] = {}
        self.parents: frozenset[str] = frozenset()  # the columns that others are nested in

    def of(self, paths: Collection[tuple[str, ...]]) -> list[str]:
        if new := [path for path in paths if path not in self._given]:
            taken = set(self._given.values())
            # Of `id` and `_id`, the one that needs no change keeps its name, whichever comes first.
            for path in sorted(new, key=lambda path: (len(path), path != (_joined(path),), path)):
                name = stem = _joined(path)
                for number in count(2):
                    if name not in taken:
                        break
                    name = f"{stem}_{number}"
                taken.add(name)
                self._given[path] = name
            above = {path[:depth] for path in self._given for depth in range(len(path))}
            self.parents = frozenset(name for path, name in self._given.items() if path in above)
        if len(self._given) > MAX_COLUMNS:
            raise too_many_columns()
        return [self._given[path] for path in paths]


def too_many_columns() -> SourceError:
    return SourceError(
        f"the records have more than {MAX_COLUMNS:,} different keys; name the wanted ones in `fields`, or, "
        "if each key holds a record, end `list_selector` with `*`"
    )


def listing(names: Iterable[str]) -> str:
    """The first few, for a message."""
    shown = list(islice(names, 21))
    return ", ".join(name[:60] for name in shown[:20]) + (", …" if len(shown) > 20 else "") or "none"


def _joined(path: tuple[str, ...]) -> str:
    return "_".join(filter(None, map(snake_case, path))) or "value"
