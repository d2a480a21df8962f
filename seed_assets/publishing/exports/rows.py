"""The rows of one export."""

from dataclasses import dataclass

from seed_assets.datasets.workspace import Workspace


@dataclass(frozen=True)
class Rows:
    work: Workspace
    dataset: str
    relation: str
    types: dict[str, str]

    @property
    def signature(self) -> str:
        """Marks the tables that this dataset made, which are the only ones that it may replace."""
        return f"Exported by Seed Assets from the dataset {self.dataset}."


def foreign_table(table: str) -> str:
    return f'the table "{table}" is there already, and this export did not make it; choose another `table`, or drop it'
