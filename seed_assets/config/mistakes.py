"""A mistake in a config file, and the words that its messages share."""

import difflib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

Where = tuple[str | int, ...]


@dataclass(frozen=True)
class Mistake:
    where: Where  # the keys and list positions that lead to it
    message: str
    lines_down: int = 0  # within a value of several lines


def nearest(word: str, known: Iterable[str]) -> str | None:
    by_lower = {choice.lower(): choice for choice in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.76)
    close = close or [choice for choice in by_lower if sorted(choice) == sorted(word.lower())]
    return by_lower[close[0]] if close else None


def suggestion(word: str, known: Iterable[str], what: str = "choices") -> str:
    """The end of a message about an unknown word."""
    choices = list(known)
    if close := nearest(word, choices):
        return f'; did you mean "{close}"?'
    return f"; the {what} are {', '.join(choices)}" if choices else ""


def unknown_fields(names: Sequence[str], where: Where, fields: Collection[str] | None) -> Iterator[Mistake]:
    """`fields` is None where they are not known before the run."""
    for index, name in enumerate(names):
        if fields is not None and name not in fields:
            title = ".".join(map(str, where))
            yield Mistake((*where, index), f'{title}: "{name}" is not a field{suggestion(name, fields, "fields")}')
