"""Changes selectors in the text of a YAML file, and leaves every other character as it is."""

from collections.abc import Sequence

import yaml

from seed_assets.config.mistakes import Where
from seed_assets.drafting.writing import inline
from seed_assets.errors import ConfigError


def edited(text: str, where: Where, value: Sequence[str] | str) -> str:
    """`where` ends in a key, which is added if it is not there."""
    # The marks of this loader count characters, and those of libyaml do not always.
    parent: yaml.Node = yaml.compose(text, yaml.SafeLoader) or yaml.MappingNode("", [])
    *path, key = where
    for step in path:
        if (inner := _child(parent, step)) is None:
            raise ConfigError(f'"{step}" is not written out in the file, so make the change by hand')
        parent = inner
    written = inline(value)
    if isinstance(parent, yaml.ScalarNode):  # A field that is only a name.
        return _replaced(text, parent, f"{{name: {inline(parent.value)}, {key}: {written}}}")
    if (node := _child(parent, key)) is None:
        return _added(text, parent, f"{key}: {written}")
    if isinstance(node, yaml.SequenceNode) and node.value:
        return _extended(text, node, value)
    if isinstance(node, yaml.ScalarNode) and node.style in ("'", '"') and not isinstance(value, str):
        as_typed = text[node.start_mark.index : node.end_mark.index]
        written = "[" + ", ".join(as_typed if item == node.value else inline(item) for item in value) + "]"
    return _replaced(text, node, " " * (node.start_mark.index == node.end_mark.index) + written)


def _child(node: yaml.Node, step: str | int) -> yaml.Node | None:
    if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
        child: yaml.Node = node.value[step]
        return child
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for key, value in pairs if key.value == step), None)


def _replaced(text: str, node: yaml.Node, written: str) -> str:
    start = node.start_mark.index
    end = start + len(text[start : node.end_mark.index].rstrip())
    return f"{text[:start]}{written}{text[end:]}"


def _added(text: str, mapping: yaml.Node, entry: str) -> str:
    key, value = mapping.value[0]
    is_named = key.value == "name"
    if getattr(mapping, "flow_style", False):
        at = value.end_mark.index if is_named else key.start_mark.index
        return text[:at] + (f", {entry}" if is_named else f"{entry}, ") + text[at:]
    indent = " " * key.start_mark.column
    if isinstance(value, yaml.ScalarNode) and value.style not in ("|", ">"):
        return _after_line(text, value.end_mark.index, indent + entry)
    return f"{text[: key.start_mark.index]}{entry}{_line_end(text)}{indent}{text[key.start_mark.index :]}"


def _extended(text: str, node: yaml.SequenceNode, wanted: Sequence[str]) -> str:
    present = [item.value for item in node.value]
    first, last = node.value[0].start_mark, node.value[-1].end_mark
    dash = " " * text[first.index - first.column : first.index].rfind("-") + "- "
    if list(wanted[:-1]) == present:
        if node.flow_style:
            return f"{text[: last.index]}, {inline(wanted[-1])}{text[last.index :]}"
        return _after_line(text, last.index, dash + inline(wanted[-1]))
    if list(wanted[1:]) == present:
        if node.flow_style:
            return f"{text[: first.index]}{inline(wanted[0])}, {text[first.index :]}"
        start = first.index - first.column
        return text[:start] + dash + inline(wanted[0]) + _line_end(text) + text[start:]
    if node.flow_style:
        return _replaced(text, node, inline(wanted))
    return text[: first.index] + (_line_end(text) + dash).join(map(inline, wanted)) + text[last.index :]


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _after_line(text: str, at: int, line: str) -> str:
    end = text.find(_line_end(text), at)
    end = len(text) if end < 0 else end
    return text[:end] + _line_end(text) + line + text[end:]
