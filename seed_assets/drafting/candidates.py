"""A way to read a document as rows, as one of several that the user may choose from."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from seed_assets.config.source import SourceType

Keys: TypeAlias = dict[str, Any]  # a mapping as it will stand in the YAML


@dataclass(frozen=True)
class Candidate:
    source_type: SourceType
    rule: Keys  # `parse_rule`; without `fields` where the reader names the columns
    count: int
    score: float = 0
    example: str = ""
    doubt: str | None = None  # why it is not drafted unless it is picked
    headed: bool = False  # its first record holds the names of the columns
    notes: tuple[str, ...] = ()
    spellings: tuple[str, ...] = field(default=(), compare=False)  # other selectors for the same records

    @property
    def label(self) -> str:
        parts = [f"{key}: {value}" for key, value in self.rule.items() if key != "fields"]
        return ", ".join(parts) or "the whole document"
