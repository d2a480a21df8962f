"""Every `seed` command in the manual parses, and those that only look at the example run on it."""

import re

import click
import pytest
from click.testing import CliRunner

from seed_assets.cli.main import main
from tests.support.manual import DOCS, PAGES, blocks, commands, seed_commands, spans

COMMANDS = commands()


def lines_of(pages):
    found = ((block, line) for block in blocks(*pages) for line in block.text.splitlines())
    return {tuple(words): block for block, line in found for words in seed_commands(line)}


def only_looks(words):
    is_preview = words[0] == "preview" and words[1] in ("weather", "delays")
    return is_preview or words[0] in ("sql", "why", "status", "validate", "schema", "prune")


LINES = lines_of(PAGES)
LOOKING = [words for words in lines_of(set(DOCS) - {"docs/tutorial.md"}) if words and only_looks(words)]


def split(words):
    """The command that the words name, and the rest of them."""
    name = max((name for name in COMMANDS if tuple(words[: len(name)]) == name), key=len)
    return COMMANDS[name], list(words[len(name) :])


def test_commands_are_found_in_lines_of_shell():
    line = 'A=$(seed token list) && B=1 uv run seed sql "a > b" > out | cat  # seed run'
    assert seed_commands(line) == [["token", "list"], ["sql", "a > b"]]
    assert len(LINES) > len(COMMANDS)


@pytest.mark.parametrize("words", LINES, ids=" ".join)
def test_a_command_in_a_block_parses(words):
    command, rest = split(words)
    assert not isinstance(command, click.Group), f"{LINES[words]}: no such command"
    command.make_context("seed", rest, **main.context_settings).close()


@pytest.mark.parametrize("page", PAGES)
def test_a_command_in_a_sentence_exists_and_has_its_options(page):
    for span in (span for span in spans(page) if span.startswith("seed ")):
        command, rest = split(span.split()[1:])
        assert not (isinstance(command, click.Group) and rest and rest[0].isalpha()), span
        options = {"--help", *(option for parameter in command.params for option in parameter.opts)}
        assert set(re.findall(r"--[a-z-]+", span)) <= options, span


@pytest.mark.parametrize("words", sorted(LOOKING), ids=" ".join)
def test_a_command_that_only_looks_runs_on_the_example(example, words):
    for block in blocks(LINES[words].page, language="yaml"):
        if block.file and any(f"sources.{block.file[15:-5]}" in word for word in words):
            example.write(block.file, block.text)
    result = CliRunner().invoke(main, words, input="FROM daily", catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_the_warehouses_python_runs_on_the_example(example):
    (block,) = blocks("docs/warehouse.md", language="python")
    *opening, query = block.text.splitlines()
    names = {}
    exec("\n".join(opening), names)
    with names["db"]:
        assert sorted(row[0] for row in eval(query, names).fetchall()) == ["EWR", "JFK", "LGA"]
