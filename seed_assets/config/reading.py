"""YAML nodes to plain values that keep the text typed, with `${NAME}` filled in."""

import re
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml

from seed_assets.config.document import Document
from seed_assets.config.mistakes import Mistake, Where
from seed_assets.config.secrets import remember
from seed_assets.config.syntax import MAX_BYTES, MAX_DEPTH, QUOTE_HINT, TOO_DEEP, UnreadableError, compose, text_of

MAX_VALUES = 200_000

_VARIABLE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?")
_JSON_NUMBER = re.compile(r"-?(0|[1-9]\d{0,999})(\.\d+)?([eE][+-]?\d{1,4})?", re.ASCII)
_JSON_WORDS = {"true": True, "True": True, "false": False, "False": False, "null": None, "~": None, "": None}
_TEXT_MAPS = ("params", "headers", "form")
_SELECTORS = ("selector", "list_selector", "embedded", "error_selector", "has_more", "total")


def read_document(path: Path, label: str, variables: Mapping[str, str]) -> Document:
    """`data` is None where the file cannot be read at all."""
    document = Document(label)
    try:
        document.text = text_of(path)
        node = compose(document.text)
        document.data = {} if node is None else _Reader(document, variables).read(node, ())
        if not isinstance(document.data, dict):
            raise UnreadableError(1, 'the file must hold keys and values, as in "key: value"')
    except UnreadableError as error:
        return Document(label, lines={(): error.line}, mistakes=[Mistake((), error.message)], text=document.text)
    return document


class _Reader:
    def __init__(self, document: Document, variables: Mapping[str, str]) -> None:
        self.document, self.variables = document, variables
        self.values = self.characters = 0
        self.lines = document.text.splitlines()

    def read(self, node: yaml.Node, where: Where) -> Any:
        self._count(node, len(where))
        self.document.lines.setdefault(where, node.start_mark.line + 1)
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            self._mistake(where, "YAML reads ! as the start of a tag; put the value in quotes")
        if where and where[-1] in _SELECTORS and where[0] not in ("body", *_TEXT_MAPS):
            self._check_selector(node, where)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*where, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, where)
        if len(node.value) == 1 and self._lacks_colon(node, *node.value[0]):
            inner = node.value[0][0].value
            space = ", or put a space after the colon" if ":" in inner else ""
            self._mistake(where, f'YAML reads {{ }} as a mapping; put it in quotes, as in "{{{inner}}}"{space}')
            return ""
        mapping = {}
        for name, (key, value) in self._entries(node, where, len(where)).items():
            self.document.lines[*where, name] = key.start_mark.line + 1
            if self._lacks_colon(node, key, value):
                advice = "put a space after the colon" if ":" in name else "put a value that holds a comma in quotes"
                self._mistake((*where, name), f"YAML reads a key with no value here; {advice}")
            else:
                mapping[name] = self.read(value, (*where, name))
        return mapping

    def _count(self, node: yaml.Node, depth: int) -> None:
        self.values += 1
        self.characters += len(node.value)
        if depth > MAX_DEPTH:
            raise UnreadableError(node.start_mark.line + 1, TOO_DEEP)
        if self.values > MAX_VALUES or self.characters > 4 * MAX_BYTES:
            message = f"the file is too large with its aliases written out: the limit is {MAX_VALUES:,} values"
            raise UnreadableError(node.start_mark.line + 1, message)

    def _entries(self, node: yaml.Node, where: Where, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's own entries, over those that `<<` merges into it."""
        if not isinstance(node, yaml.MappingNode):
            raise UnreadableError(node.start_mark.line + 1, "<< takes a mapping, or a list of them")
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            self._count(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise UnreadableError(key.start_mark.line + 1, f"a key must be plain text: {QUOTE_HINT}")
            if key.tag.endswith(":merge"):
                for part in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    self._count(part, depth + 1)
                    merged = self._entries(part, where, depth + 1) | merged
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                self._mistake((*where, key.value), f'"{key.value}" is given twice, here and on line {first}')
                own[key.value] = key, value
            else:
                own[key.value] = key, value
        return merged | own

    def _after(self, mark: yaml.Mark, length: int = 80) -> str:
        return self.lines[mark.line][mark.column : mark.column + length] if mark.line < len(self.lines) else ""

    def _lacks_colon(self, node: yaml.Node, key: yaml.Node, value: yaml.Node) -> bool:
        """As in `{start}`, or the `name` of `{fields: id,name}`."""
        if not getattr(node, "flow_style", False) or not isinstance(key, yaml.ScalarNode) or value.value != "":
            return False
        return not self._after(key.end_mark).lstrip().startswith(":")

    def _check_selector(self, node: yaml.Node, where: Where) -> None:
        """Two selectors that YAML would read as something else without a word."""
        if isinstance(node, yaml.ScalarNode) and not node.style and re.match(r" +#\w", self._after(node.end_mark)):
            self._mistake(where, "YAML reads # as the start of a comment; put the selector in quotes")
        elif index := re.match(r"\[-?\d+\]", self._after(node.start_mark)):
            self._mistake(where, f'YAML reads [ ] as a list; put the selector in quotes: "{index[0]}"')

    def _scalar(self, node: yaml.ScalarNode, where: Where) -> Any:
        text: str = node.value
        if node.style == "|":
            self.document.text_lines[where] = node.start_mark.line + 2
        if not node.style and not self._after(node.start_mark).startswith("!"):
            if len(where) > 1 and where[0] == "body":
                if text in _JSON_WORDS:
                    return _JSON_WORDS[text]
                if _JSON_NUMBER.fullmatch(text):
                    return _number(text)
            elif text in ("", "~", "null") and _may_be_unset(where, text):
                return None
        if "${" not in text:
            return text
        read = _VARIABLE.sub(lambda match: self._variable(match[0], match[1], where), text)
        self.document.expanded[where] = text, read
        return read

    def _variable(self, written: str, name: str | None, where: Where) -> str:
        if written == "$${":
            return "${"
        if name is None:
            self._mistake(where, "a variable is written ${NAME}; write $${ for the text ${")
        elif value := self.variables.get(name):
            remember(value, name)
            return value
        else:
            self._mistake(where, f"${{{name}}} is not set, or is empty; set it in the environment or in .env")
        return written

    def _mistake(self, where: Where, message: str) -> None:
        self.document.mistakes.append(Mistake(where, message))


def _may_be_unset(where: Where, text: str) -> bool:
    """`null` leaves a key unset, but it is a word like any other in a list, a parameter or `missing`."""
    if not where or isinstance(where[-1], int) or (len(where) > 1 and where[0] in _TEXT_MAPS):
        return False
    return not text or where[-1] not in ("missing", "allowed")


def _number(text: str) -> int | float | Decimal:
    if text.lstrip("-").isdigit():
        return int(text)
    return float(text) if repr(float(text)) == text else Decimal(text)
