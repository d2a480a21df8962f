"""The names that columns and keys are given, and when two spellings are one name."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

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
