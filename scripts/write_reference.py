"""Writes docs/yaml.md from the config models and docs/commands.md from the command line's own help."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from seed_assets.cli.main import main
from seed_assets.config.schema import schema_of

DOCS = Path(__file__).resolve().parent.parent / "docs"
_MADE = "<!-- Written by scripts/write_reference.py. -->"
_FILES = {
    "source": "config/sources/<id>.yaml",
    "dataset": "config/datasets/<name>.yaml",
    "settings": "config/settings.yaml",
}
_WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "mapping"}

Schema = dict[str, Any]


def yaml_page() -> str:
    lines = [
        "# YAML reference",
        _MADE,
        "Every key of every config file. `seed schema` writes the same as JSON Schemas, for "
        "[completion in an editor](project.md#editors).",
    ]
    parts: dict[str, Schema] = {}
    for kind, file in _FILES.items():
        schema = schema_of(kind)
        lines += [f"## {kind.title()}", f"`{file}`", _table(schema)]
        new = {name: part for name, part in schema["$defs"].items() if name not in parts}
        parts |= new
        for name, part in new.items():
            lines += [f"### {name}", _table(part)]
    return "\n\n".join(lines) + "\n"


def _table(schema: Schema) -> str:
    rows = ["| Key | Takes | Default | Meaning |", "|---|---|---|---|"]
    for key, about in schema["properties"].items():
        default = about.get("default")
        shown = "" if default in (None, "", [], {}) else f"`{json.dumps(default).strip(chr(34))}`"
        cells = [
            f"`{key}`",
            _takes(about),
            "required" if key in schema.get("required", ()) else shown,
            about["description"],
        ]
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(rows)


def _takes(schema: Schema) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        # Any value may be null or `${NAME}`.
        kinds = [_takes(choice) for choice in choices if choice.get("type") != "null" and "pattern" not in choice]
        return " or ".join("a list" if kind == f"list of {kinds[0]}" else kind for kind in kinds)
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return ", ".join(f"`{value}`" for value in values)
    kind = schema.get("type", "anything")
    if kind == "array":
        return f"list of {_takes(schema.get('items') or schema['prefixItems'][0])}"
    kind = kind[0] if isinstance(kind, list) else kind
    return _WORDS.get(kind, kind)


def commands_page() -> str:
    sections = [f"## {name}\n\n```text\n{text}\n```" for name, text in _helps(main, None, "seed")]
    return "\n\n".join(["# Command reference", _MADE, *sections]) + "\n"


def _helps(command: click.Command, parent: click.Context | None, name: str) -> Iterator[tuple[str, str]]:
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield context.command_path, command.get_help(context)
    if isinstance(command, click.Group):
        for word in command.list_commands(context):
            if inner := command.get_command(context, word):
                yield from _helps(inner, context, word)


PAGES = {"yaml.md": yaml_page, "commands.md": commands_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page(), encoding="utf-8")
