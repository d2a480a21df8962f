"""Values and comments as YAML, in which collected text stays text."""

import re
import textwrap
from typing import Any

import yaml

from seed_assets.config.secrets import redact
from seed_assets.wording import excerpt

_PLAIN = re.compile(r"[\w./][\w./ >+~()=%-]*(?<! )")
_PLAIN_URL = re.compile(r"https?://[!-~]*[\w/}=]")
_WIDTH = 116


class Template(str):
    """Text whose `${NAME}` is meant as a variable."""


def escaped(text: str) -> str:
    return text.replace("${", "$${")


def inline(value: Any, in_brackets: bool = True) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    if not isinstance(value, str):
        return str(value).lower()
    text = str(value) if isinstance(value, Template) else escaped(value)
    is_plain = _PLAIN.fullmatch(text) or (not in_brackets and _PLAIN_URL.fullmatch(text))
    if is_plain and yaml.resolver.Resolver().resolve(yaml.ScalarNode, text, (True, False)).endswith(":str"):
        return text
    style = "'" if text.isprintable() and re.search(r'["\\]', text) else '"'
    return yaml.safe_dump(text, default_style=style, allow_unicode=text.isprintable(), width=1e9).strip()


def one_line(text: str, most: int = 400) -> str:
    return excerpt("".join(c if c.isprintable() else " " for c in redact(text)[: 4 * most]), most)


def comment(text: str, indent: str = "") -> list[str]:
    # What is meant to be copied is kept on one line.
    joined = re.sub(r"`[^`]*`", lambda code: code[0].replace(" ", "\0"), one_line(text, 600))
    lines = textwrap.wrap(joined, _WIDTH - len(indent), break_long_words=False, break_on_hyphens=False)
    return [f"{indent}# {line}".replace("\0", " ") for line in lines]
