"""Many JSON values side by side, each as the text that was sent, so that one step moves them all."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, compress, count
from typing import Any

import msgspec

from seed_assets.extraction.json.layout import ABSENT, Layout, decoder_of
from seed_assets.extraction.json.syntax import Text

# What lies under a null or past the end of an array: no value, but no sign of a wrong selector either.
VOID = b"null"

_MOST_UNASKED = 256  # keys in a layout; objects with more are as a rule tables, with a key for each record
_OBJECTS = msgspec.json.Decoder(list[dict[str, msgspec.Raw]])
_ARRAYS: msgspec.json.Decoder[list[Any]] = msgspec.json.Decoder(list[list[msgspec.Raw]])
_STRING = msgspec.json.Decoder(str)


class Values:
    """A level is parsed only if a selector goes into it, and just once when its layout has been learned."""

    __slots__ = ("_arrays", "_children", "_columns", "_keys", "_nulls", "_objects", "_text", "items", "layout")

    def __init__(self, items: Sequence[Text], layout: Layout | None = None) -> None:
        self.items, self.layout = items, layout or Layout()
        self._text = b""
        self._objects: list[dict[str, Text]] | None = None
        self._arrays: list[list[Text]] | None = None
        self._keys: Collection[str] | None = None
        self._columns: dict[str, Sequence[Text]] = {}
        self._children: dict[str, Values] = {}
        self._nulls: list[bytes] = []

    @classmethod
    def single(cls, text: bytes, layout: Layout) -> "Values | None":
        """None unless the text is one well-formed object or array, which the pass over its first level shows."""
        root = cls([text.strip(b" \t\r\n")], layout)
        try:
            if kind(root.items[0]) in b"[":
                found = root._arrays = _ARRAYS.decode(root.text)
            else:
                found = decoder_of(keys := tuple(layout.below), False).decode(root.text)
                root._keep(keys, found)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return None
        return root if len(found) == 1 else None

    @property
    def text(self) -> bytes:
        """All of them, as one array."""
        if not self._text:
            self._text = b"[%b]" % b",".join(self.items)
        return self._text

    @property
    def kinds(self) -> bytes:
        """The `kind` of each."""
        return bytes([text[0] if text else 32 for text in self._texts()])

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
            try:
                self._read(tuple(self.layout.below), strict=True)
            except msgspec.ValidationError:
                self._keys = dict.fromkeys(chain.from_iterable(self.objects))
                self.layout.is_whole = len(self._keys) + len(self.layout.below) <= _MOST_UNASKED
                self.expect(self._keys if self.layout.is_whole else ())
            else:
                self.layout.is_whole = True
                # Their order is that of these objects, and not of those that the layout was learned from.
                firsts = {next(compress(count(), column), 0) for column in self._columns.values()}
                objects = Values([self.items[at] for at in sorted(firsts)]).objects
                self._keys = dict.fromkeys(chain.from_iterable(objects))
        return self._keys

    def expect(self, keys: Iterable[str]) -> None:
        """Has the next pass read these too."""
        for key in keys:
            self.layout.add(key)

    def key(self, name: str) -> "Values":
        if name not in self._children:
            column = self._columns.get(name) or self._column(name)
            if self._nulls:
                column = [null or item for null, item in zip(self._nulls, column, strict=True)]
            self._children[name] = Values(column, self.layout.below.get(name))
        return self._children[name]

    def at(self, index: int) -> "Values":
        arrays = self.arrays
        least = index + 1 if index >= 0 else -index
        items = [
            array[index] if len(array) >= least else VOID if array or kind(item) in b"[n" else ABSENT
            for array, item in zip(arrays, self.items, strict=True)
        ]
        return Values(items, self.layout)

    def members(self) -> list[Sequence[Text]]:
        """The elements of each array, or the values of each object."""
        if all(self.arrays):
            return list(self.arrays)
        return [array or list(members.values()) for array, members in zip(self.arrays, self.objects, strict=True)]

    def _texts(self) -> list[bytes]:
        return b"\0".join(self.items).split(b"\0") if self.items else []

    def _column(self, name: str) -> Sequence[Text]:
        if not self.layout.add(name):
            return [members.get(name, ABSENT) for members in self.objects]
        if self.layout.is_whole and name not in self.keys:
            return [ABSENT] * len(self.items)
        if name not in self._columns:
            self._read(tuple(key for key in self.layout.below if key not in self._columns), strict=False)
        return self._columns.get(name, ())

    def _read(self, keys: tuple[str, ...], strict: bool) -> None:
        self._keep(keys, self._decoded(decoder_of(keys, strict), b"{}"))

    def _keep(self, keys: tuple[str, ...], rows: list[Any]) -> None:
        self._columns.update(zip(keys, zip(*map(msgspec.structs.astuple, rows), strict=True), strict=False))

    def _decoded(self, decoder: msgspec.json.Decoder[list[Any]], empty: bytes) -> list[Any]:
        try:
            if found := decoder.decode(self.text):
                return found
        except msgspec.DecodeError as error:
            if str(error).startswith("Object contains unknown field"):
                raise
        texts = self._texts()
        if VOID in texts:
            self._nulls = [VOID if text == VOID else ABSENT for text in texts]
        opener = empty[:1]
        return decoder.decode(b"[%b]" % b",".join([text if text[:1] == opener else empty for text in texts]))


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
