"""The generated pages are current, and no command goes without an example or a page."""

import click
import pytest

from scripts import write_reference
from tests.support.manual import DOCS, ROOT, commands, seed_commands

COMMANDS = commands()


@pytest.mark.parametrize("name", write_reference.PAGES)
def test_a_generated_page_is_current(name):
    written = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert written == write_reference.PAGES[name](), "run `uv run python scripts/write_reference.py`"


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_a_commands_help_has_an_example_of_it(words):
    examples = COMMANDS[words].help.partition("Example")[2].splitlines()
    assert words in {tuple(used[: len(words)]) for line in examples for used in seed_commands(line)}


def test_every_option_is_explained_or_explains_itself():
    options = [(words, p) for words, c in COMMANDS.items() for p in c.params if isinstance(p, click.Option)]
    assert [(words, p.name) for words, p in options if not (p.help or p.show_default)] == []


def test_every_command_is_on_a_page_besides_the_reference():
    text = "".join((ROOT / page).read_text(encoding="utf-8") for page in DOCS if page != "docs/commands.md")
    assert [words for words in COMMANDS if " ".join(("seed", *words)) not in text] == []
