"""Records that are a frame already, and the stacking of such chunks."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

CHUNK_BYTES = 16 * 2**20


@dataclass(frozen=True, slots=True)
class FrameChunk:
    """`frame` has the columns that `Reader.frame` promises: named as the fields, or in snake_case without any."""

    frame: pl.DataFrame
    present: frozenset[str]
    decimal_mark: str | None = None

    @property
    def count(self) -> int:
        return self.frame.height

    @property
    def size(self) -> int:
        return int(self.frame.estimated_size())


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One under the other, by column name."""
    return frames[0] if len(frames) == 1 else pl.concat(frames, how="diagonal")
