"""Many JSON values side by side, each as the text that was sent, so that one step moves them all."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from typing import Any

import msgspec

from seed_assets.extraction.json.syntax import Text

ABSENT = b""
# What lies under a null or past the end of an array: no value, but no sign of a wrong selector either.
VOID = b"null"

_OBJECTS = msgspec.json.Decoder(list[dict[str, msgspec.Raw]])
_ARRAYS = msgspec.json.Decoder(list[list[msgspec.Raw]])
_STRING = msgspec.json.Decoder(str)


class Values:
    """Each level is parsed once, and only if a selector goes into it."""

    __slots__ = ("_arrays", "_children", "_gaps", "_keys", "_objects", "items")

    def __init__(self, items: Sequence[Text]) -> None:
        self.items = items
        self._objects: list[dict[str, Text]] | None = None
        self._arrays: list[list[Text]] | None = None
        self._keys: dict[str, None] | None = None
        self._children: dict[str, Values] = {}
        self._gaps: list[bytes] | None = None

    @property
    def objects(self) -> list[dict[str, Text]]:
        """An empty one stands for any other kind of value."""
        if self._objects is None:
            self._objects = self._decoded(_OBJECTS, b"{}")
        return self._objects

    @property
    def arrays(self) -> list[list[Text]]:
        if self._arrays is None:
            self._arrays = self._decoded(_ARRAYS, b"[]")
        return self._arrays

    @property
    def keys(self) -> Collection[str]:
        if self._keys is None:
            objects = self.objects
            self._keys = dict.fromkeys(objects[0] if objects else ())
            if len(set().union(*objects)) > len(self._keys):
                self._keys = dict.fromkeys(chain.from_iterable(objects))
        return self._keys

    def key(self, name: str) -> "Values":
        if name not in self._children:
            objects = self.objects
            # The decoder gives all objects the same string for a key, and by that one they are the quickest to search.
            same = next((key for key in islice(objects[0] if objects else (), 32) if key == name), name)
            found = map(dict.get, objects, repeat(same), self._gaps or repeat(ABSENT))
            self._children[name] = Values(list(found))
        return self._children[name]

    def at(self, index: int) -> "Values":
        arrays = self.arrays
        least = index + 1 if index >= 0 else -index
        return Values(
            [
                array[index] if len(array) >= least else VOID if array or kind(item) in b"[n" else ABSENT
                for array, item in zip(arrays, self.items, strict=True)
            ]
        )

    def members(self) -> list[Sequence[Text]]:
        """The elements of each array, or the values of each object."""
        if all(self.arrays):
            return list(self.arrays)
        return [array or list(members.values()) for array, members in zip(self.arrays, self.objects, strict=True)]

    def _decoded(self, decoder: msgspec.json.Decoder[list[Any]], empty: bytes) -> list[Any]:
        with suppress(msgspec.DecodeError):
            if found := decoder.decode(b"[%b]" % b",".join(self.items)):
                return found
        texts = b"\0".join(self.items).split(b"\0") if self.items else []
        self._gaps = [VOID if text == b"null" else ABSENT for text in texts]
        return decoder.decode(b"[%b]" % b",".join([text if text[:1] == empty[:1] else empty for text in texts]))


def kind(item: Text) -> int:
    """The first byte, which tells the type. A space for one that is absent."""
    return memoryview(item)[0] if item else 32


def is_null(item: Text) -> bool:
    return kind(item) in b"n "


def text_of(item: Text) -> str | None:
    """A string's content, or any other value as it was written."""
    if is_null(item):
        return None
    return _STRING.decode(item) if kind(item) in b'"' else bytes(item).decode()
