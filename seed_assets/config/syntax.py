"""A file's bytes to YAML nodes, with advice where it is not valid YAML."""

import re
from pathlib import Path

import yaml

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 50
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep"
QUOTE_HINT = (
    'put a value in quotes if it starts with { [ * & @ or %, holds ": ", or has a {placeholder} within brackets'
)

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class UnreadableError(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message


def text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UnreadableError(1, f"cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise UnreadableError(1, f"the file is larger than {MAX_BYTES // 2**20} MB")
    try:
        return content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise UnreadableError(content.count(b"\n", 0, error.start) + 1, "save the file as UTF-8") from None


def compose(content: str) -> yaml.Node | None:
    try:
        _refuse_deep_nesting(content)
        node: yaml.Node | None = yaml.compose(content, _Loader)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, content) from None
    except yaml.reader.ReaderError as error:
        line = content.encode().count(b"\n", 0, error.position) + 1
        raise UnreadableError(line, "remove the control character from this line") from None
    return node


def _refuse_deep_nesting(content: str) -> None:
    """libyaml's composer recurses in C, so too deep a file would crash the process; its parser does not."""
    depth = 0
    for event in yaml.parse(content, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH and event.start_mark:
            raise UnreadableError(event.start_mark.line + 1, TOO_DEEP)


def _syntax_error(error: yaml.MarkedYAMLError, content: str) -> UnreadableError:
    context, problem = error.context or "", error.problem or ""
    begins_earlier = (
        any(part in context for part in ("flow", "simple key", "quoted scalar")) and "escape" not in problem
    )
    mark = error.context_mark if begins_earlier else error.problem_mark
    line = min(mark.line if mark else 0, content.rstrip().count("\n"))
    text = "".join(content.splitlines()[line : line + 1])
    if "nesting depth" in problem:
        return UnreadableError(line + 1, TOO_DEEP)
    if "single document" in context:
        hint = "a file holds one document; move what follows --- to a file of its own"
    elif "\t" in text[: len(text) - len(text.lstrip())]:
        hint = "indent with spaces, not tabs"
    elif "escape" in problem or "hexdecimal" in problem:
        hint = "a backslash is special between double quotes; use single quotes"
    elif "quoted scalar" in context:
        hint = "a quote is not closed"
    elif "simple key" in context:
        hint = 'write "key: value", with a space after the colon'
    elif "flow" in context:
        hint = f"close the bracket, or {QUOTE_HINT}"
    elif re.search(r"[:-] +[{\[*&@%`]|: .*: ", text):
        hint = QUOTE_HINT
    else:
        hint = "check the indentation of this line and the one above"
    return UnreadableError(line + 1, f"this is not valid YAML ({problem}): {hint}")
