"""The pages of the manual, taken apart: their blocks, commands, links and anchors."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from itertools import dropwhile, groupby, pairwise
from pathlib import Path

import click
from markdown_it import MarkdownIt

from seed_assets.cli.main import main

ROOT = Path(__file__).resolve().parents[2]
READMES = ["README.md", "README.zh.md"]
DOCS = sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))
PAGES = [*READMES, "CHANGELOG.md", *DOCS]


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def file(self):
        """The file that a comment on its first line names."""
        named = re.match(r"# (\S+\.(?:yaml|py))\n", self.text)
        return named and named[1]


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def _inline(page, kind):
    return [child for token in _tokens(page) for child in token.children or () if child.type == kind]


def blocks(*pages, language=None):
    fences = ((page, token) for page in pages for token in _tokens(page) if token.type == "fence")
    return [Block(page, t.map[0] + 1, t.info, t.content) for page, t in fences if language in (None, t.info)]


def spans(page):
    return [token.content for token in _inline(page, "code_inline")]


def links(page):
    markup = "".join(token.content for token in _tokens(page) if token.type == "html_block")
    return [
        *(token.attrs["href"] for token in _inline(page, "link_open")),
        *(token.attrs["src"] for token in _inline(page, "image")),
        *re.findall(r'src="(.+?)"', markup),
    ]


def anchors(page):
    """As GitHub makes them."""
    titles = (title.content for opening, title in pairwise(_tokens(page)) if opening.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def seed_commands(line):
    """The words after `seed` of each such command in a line of shell, without its redirections."""
    if not re.search(r"\bseed\b", line):
        return []
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        parts = [
            list(words) for is_sign, words in groupby(lexer, lambda word: not word.strip("();<>|&")) if not is_sign
        ]
    except ValueError:  # a sentence with an apostrophe
        return []
    bare = (list(dropwhile(lambda word: re.fullmatch(r"[A-Z_]+=.*|uv|run|\$", word), words)) for words in parts)
    return [words[1:] for words in bare if words[:1] == ["seed"]]


def commands(command=main, words=()):
    """Every command and group, by the words that lead to it."""
    found = {words: command}
    for word in command.list_commands(None) if isinstance(command, click.Group) else ():
        found |= commands(command.get_command(None, word), (*words, word))
    return found
