"""A config file as it was read: its values, the line of each, and its mistakes."""

import re
from dataclasses import dataclass, field
from typing import Any

from seed_assets.config.mistakes import Mistake, Where
from seed_assets.config.secrets import redact
from seed_assets.errors import ConfigError


@dataclass
class Document:
    label: str
    data: Any = None
    lines: dict[Where, int] = field(default_factory=dict)
    text_lines: dict[Where, int] = field(default_factory=dict)  # where a value that keeps its line ends begins
    expanded: dict[Where, tuple[str, str]] = field(default_factory=dict)  # a value with `${NAME}`: as typed, as read
    mistakes: list[Mistake] = field(default_factory=list)
    text: str = ""

    def line(self, mistake: Mistake) -> int:
        where = mistake.where
        while where and where not in self.lines:
            where = where[:-1]
        if mistake.lines_down and where in self.text_lines:
            return self.text_lines[where] + mistake.lines_down - 1
        return self.lines.get(where, 1)

    def errors(self) -> list[ConfigError]:
        found = sorted({(self.line(mistake), self._without_secrets(mistake)) for mistake in self.mistakes})
        return [ConfigError(f"{self.label}:{line}: {message}") for line, message in found]

    def _without_secrets(self, mistake: Mistake) -> str:
        """A message may quote a variable's value in part or respelled, which `redact` would not recognise."""
        message = mistake.message
        for where, (typed, read) in self.expanded.items():
            if where[: len(mistake.where)] == mistake.where[: len(where)]:
                message = message.replace(f'"{read}"', f'"{typed}"')
                for quoted in re.findall(r'"[^"]*"', message):
                    if _letters(quoted) in _letters(read) and _letters(quoted) not in _letters(typed):
                        message = message.replace(quoted, f'"{typed}"')
        return redact(message)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()
