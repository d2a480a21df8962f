"""A YAML file as plain values that keep the text typed, with the line of each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml

from seed_assets.config.mistakes import Mistake, Where
from seed_assets.config.secrets import redact, remember
from seed_assets.errors import ConfigError

MAX_BYTES = 4 * 2**20
MAX_VALUES = 200_000
MAX_DEPTH = 50

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_VARIABLE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?")
_JSON_NUMBER = re.compile(r"-?(0|[1-9]\d{0,999})(\.\d+)?([eE][+-]?\d{1,4})?", re.ASCII)
_JSON_WORDS = {"true": True, "True": True, "false": False, "False": False, "null": None, "~": None, "": None}
_TEXT_MAPS = ("params", "headers", "form")
_QUOTE_HINT = "a value that starts with {, [, *, &, @ or %, or holds \": \", or a { inside [ ] or { }, needs quotes"


@dataclass
class Document:
    label: str
    data: Any = None
    lines: dict[Where, int] = field(default_factory=dict)
    text_lines: dict[Where, int] = field(default_factory=dict)  # where a value that keeps its line ends begins
    mistakes: list[Mistake] = field(default_factory=list)

    def line(self, mistake: Mistake) -> int:
        where = mistake.where
        while where and where not in self.lines:
            where = where[:-1]
        if mistake.lines_down and where in self.text_lines:
            return self.text_lines[where] + mistake.lines_down - 1
        return self.lines.get(where, 1)

    def errors(self) -> list[ConfigError]:
        found = sorted({(self.line(mistake), redact(mistake.message)) for mistake in self.mistakes})
        return [ConfigError(f"{self.label}:{line}: {message}") for line, message in found]


class _UnreadableError(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message


def read_document(path: Path, label: str, variables: Mapping[str, str]) -> Document:
    """`data` is None where the file cannot be read at all."""
    document = Document(label)
    try:
        node = _compose(path)
        document.data = {} if node is None else _Reader(document, variables).read(node, ())
        if not isinstance(document.data, dict):
            raise _UnreadableError(1, 'the file must hold keys and values, as in "key: value"')
    except _UnreadableError as error:
        return Document(label, lines={(): error.line}, mistakes=[Mistake((), error.message)])
    return document


def _compose(path: Path) -> yaml.Node | None:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise _UnreadableError(1, f"cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise _UnreadableError(1, f"the file is larger than {MAX_BYTES // 2**20} MB")
    try:
        _refuse_deep_nesting(content)
        node: yaml.Node | None = yaml.compose(content, _Loader)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, content) from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise _UnreadableError(line, "this is not plain text; save the file as UTF-8") from None
    return node


def _refuse_deep_nesting(content: bytes) -> None:
    """libyaml's composer recurses in C, so too deep a file would crash the process; its parser does not."""
    depth = 0
    for event in yaml.parse(content, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _UnreadableError(event.start_mark.line + 1, f"values are nested more than {MAX_DEPTH} deep")


def _syntax_error(error: yaml.MarkedYAMLError, content: bytes) -> _UnreadableError:
    context, problem = error.context or "", error.problem or ""
    begins_earlier = any(part in context for part in ("flow", "simple key", "quoted scalar")) and "escape" not in problem
    mark = error.context_mark if begins_earlier else error.problem_mark
    line = mark.line if mark else 0
    text = b"".join(content.splitlines()[line : line + 1])
    if "single document" in context:
        hint = "a file holds one document; move what follows --- to a file of its own"
    elif b"\t" in text[: len(text) - len(text.lstrip())]:
        hint = "indent with spaces, not tabs"
    elif "escape" in problem or "hexdecimal" in problem:
        hint = "a backslash is special between double quotes; use single quotes"
    elif "quoted scalar" in context:
        hint = "a quote is not closed"
    elif "simple key" in context:
        hint = 'write "key: value", with a space after the colon'
    elif "flow" in context:
        hint = f"close the bracket, or mind that {_QUOTE_HINT}"
    elif re.search(rb"[:-] +[{\[*&@%`]|: .*: ", text):
        hint = _QUOTE_HINT
    else:
        hint = "check the indentation of this line and the one above"
    return _UnreadableError(line + 1, f"this is not valid YAML ({problem}): {hint}")


class _Reader:
    def __init__(self, document: Document, variables: Mapping[str, str]) -> None:
        self.document, self.variables = document, variables
        self.values = self.characters = 0

    def read(self, node: yaml.Node, where: Where) -> Any:
        self._count(node, len(where))
        self.document.lines.setdefault(where, node.start_mark.line + 1)
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            self._mistake(where, f"YAML reads {node.tag} as a tag; put the value in quotes")
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*where, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, where)
        if self._is_bare_placeholder(node):
            self._mistake(where, f'YAML reads {{ }} as a mapping; put it in quotes: "{{{node.value[0][0].value}}}"')
            return ""
        mapping = {}
        for name, (key, value) in self._entries(node, where, len(where)).items():
            self.document.lines[*where, name] = key.start_mark.line + 1
            mapping[name] = self.read(value, (*where, name))
        return mapping

    def _count(self, node: yaml.Node, depth: int) -> None:
        self.values += 1
        self.characters += len(node.value)
        if depth > MAX_DEPTH:
            raise _UnreadableError(node.start_mark.line + 1, f"values are nested more than {MAX_DEPTH} deep")
        if self.values > MAX_VALUES or self.characters > 4 * MAX_BYTES:
            message = f"the file is too large with its aliases written out: the limit is {MAX_VALUES:,} values"
            raise _UnreadableError(node.start_mark.line + 1, message)

    def _entries(self, node: yaml.Node, where: Where, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's own entries, over those that `<<` merges into it."""
        if not isinstance(node, yaml.MappingNode):
            raise _UnreadableError(node.start_mark.line + 1, "<< takes a mapping, or a list of them")
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            self._count(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise _UnreadableError(key.start_mark.line + 1, f"a key must be plain text: {_QUOTE_HINT}")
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

    @staticmethod
    def _is_bare_placeholder(node: yaml.Node) -> bool:
        if len(node.value) != 1:
            return False
        key, value = node.value[0]
        no_colon = value.value == "" and value.end_mark.index - key.end_mark.index < 1
        return bool(getattr(node, "flow_style", False) and isinstance(key, yaml.ScalarNode) and no_colon)

    def _scalar(self, node: yaml.ScalarNode, where: Where) -> Any:
        text: str = node.value
        if node.style == "|":
            self.document.text_lines[where] = node.start_mark.line + 2
        if not node.style and node.end_mark.index - node.start_mark.index == len(text):
            if len(where) > 1 and where[0] == "body":
                if text in _JSON_WORDS:
                    return _JSON_WORDS[text]
                if _JSON_NUMBER.fullmatch(text):
                    return _number(text)
            elif text in ("", "~", "null") and _may_be_unset(where, text):
                return None
        return _VARIABLE.sub(lambda match: self._variable(match[0], match[1], where), text) if "${" in text else text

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
