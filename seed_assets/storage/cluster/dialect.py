"""The few differences between the SQL that the stores are written in, which is SQLite's, and that of Postgres."""

import functools
import itertools
import re
from collections.abc import Iterable

_TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE PRECISION", "BLOB": "BYTEA", "TEXT": 'TEXT COLLATE "C"'}


def schema(sqlite: str) -> str:
    return re.sub(r"\b[A-Z]+\b", lambda word: _TYPES.get(word[0], word[0]), sqlite.replace(" WITHOUT ROWID", ""))


@functools.lru_cache(256)
def query(sqlite: str) -> str:
    numbers = itertools.count(1)
    text = re.sub(r"\?(\d*)", lambda mark: f"${mark[1] or next(numbers)}", re.sub(r" INDEXED BY \w+", "", sqlite))
    return re.sub(r"json_each\((\$\d+)\)", r"json_array_elements_text(\1::json)", text)


def values(row: Iterable[object]) -> list[object]:
    """Postgres has no room for a NUL in text."""
    return [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in row]
