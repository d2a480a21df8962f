"""The keys that are read from the objects at one place in a source's pages, so that one pass finds them all."""

import re
from functools import lru_cache
from typing import Any

import msgspec

ABSENT = b""

_UNSPELLABLE = re.compile(r'["\\\0-\x1f]')  # msgspec refuses these in the name of a struct's field


class Layout:
    """It decides what a pass costs, and never what it gives. An array's elements share the array's."""

    __slots__ = ("below", "is_whole")

    def __init__(self) -> None:
        self.below: dict[str, Layout] = {}
        self.is_whole = False  # it has had every key of its objects, so one that it lacks is news

    def add(self, key: str) -> bool:
        """False for a key that a pass cannot read."""
        if key not in self.below and not _UNSPELLABLE.search(key):
            self.below[key] = Layout()
        return key in self.below


@lru_cache(maxsize=512)
def decoder_of(keys: tuple[str, ...], strict: bool) -> msgspec.json.Decoder[list[Any]]:
    """Gives a struct for each object, with the text of those keys in order. If strict, it refuses any other key."""
    names = {f"key_{at}": key for at, key in enumerate(keys)}
    fields = [(name, msgspec.Raw, ABSENT) for name in names]
    row = msgspec.defstruct("Row", fields, rename=names, forbid_unknown_fields=strict, gc=False)
    return msgspec.json.Decoder(list[row])  # type: ignore[valid-type]
