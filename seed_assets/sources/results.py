"""What one run of a source is asked to do, and what came of it."""

from typing import Literal

import msgspec

from seed_assets.storage.status import Counts, Status

# due: fetch what is missing or open, and rebuild what was cleaned under other rules.
# fetch: fetch every partition asked for. replay: rebuild every one from the archive, with no request.
Mode = Literal["due", "fetch", "replay"]

WHOLE = ""  # the key of a source that has no `partition`


class PartitionResult(msgspec.Struct, frozen=True):
    state: Literal["fetched", "rebuilt", "skipped", "failed"]
    error: str | None = None  # with "fetched" too, when a detail page failed
    counts: Counts = Counts()  # of a skipped partition, those that it was stored with
    requests: int = 0
    stopped: str = ""  # why the walk ended


class RuleResult(msgspec.Struct, frozen=True):
    """One rule, over the rows that the source now holds."""

    failed: int
    examples: tuple[str, ...] = ()


class SourceResult(msgspec.Struct, frozen=True):
    status: Status
    error: str | None
    requests: int
    counts: Counts  # this run's
    partitions: dict[str, PartitionResult]  # every key asked for
    rules: dict[str, RuleResult]  # by `checks.rules.Rule.id`; a rule that no row fails is left out
    rows: int  # that the source now holds
    warnings: tuple[str, ...] = ()

    @property
    def failed_partitions(self) -> list[str]:
        return [key for key, partition in self.partitions.items() if partition.error and key != WHOLE]
