"""Fetches the detail pages of records, to any depth, and joins their fields to the records' text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain

import msgspec
import polars as pl

from seed_assets.cleaning.batch import tidy
from seed_assets.cleaning.findings import PARTS, add_findings
from seed_assets.config.rule import Detail
from seed_assets.config.secrets import redact
from seed_assets.errors import SourceError
from seed_assets.extraction.json.messages import NO_RECORD
from seed_assets.extraction.page import Chunk, Setting
from seed_assets.fetching.files import is_remote
from seed_assets.sources import loop
from seed_assets.sources.calls import Call, absolute
from seed_assets.sources.pages import Level, Take
from seed_assets.sources.placeholders import fill, names
from seed_assets.sources.replies import FetchError, Replies, Reply
from seed_assets.storage.archive import NotArchivedError
from seed_assets.storage.walks import Walk

_FOUND = pl.Schema({"_row": pl.UInt32(), **dict.fromkeys(PARTS, pl.String())})


class _Child(msgspec.Struct):
    """What one detail URL gave."""

    chunks: list[tuple[Chunk, str, int]] = []  # each with its base URL and page
    problem: str | None = None


class Details:
    """For one walk."""

    def __init__(self, levels: Sequence[Level], replies: Replies, walk: Walk, values: Mapping[str, object]) -> None:
        self._levels, self._replies, self._walk, self._values = levels, replies, walk, values
        self._source = levels[0].source
        self._read = [False] * len(levels)
        self._failed = 0

    async def join(self, parents: pl.DataFrame, depth: int = 1) -> pl.DataFrame:
        """A row for each child, and one for a parent that has none. `_page_<depth>` is the child's reply."""
        if depth == len(self._levels):
            return parents
        rule = self._source.parse_rule.levels[depth]
        assert isinstance(rule, Detail)
        calls: dict[str, tuple[int, Call]] = {}
        places: list[int | None] = []
        problems: dict[int, str] = {}
        for row, call in enumerate(self._calls(parents, rule, depth)):
            if isinstance(call, str):
                problems[row] = call
            places.append(calls.setdefault(call.url, (len(calls), call))[0] if isinstance(call, Call) else None)
        self._replies.look_up([call for _, call in calls.values()], "detail")
        children = await loop.all_of(self._fetch(call, depth) for _, call in calls.values())
        for row, place in enumerate(places):
            if place is not None and (problem := children[place].problem):
                problems[row] = problem
        found = [(row, None, "detail", None, problem) for row, problem in problems.items()]
        parents = add_findings(parents, pl.DataFrame(found, _FOUND, orient="row")) if found else parents
        frame = self._frame(children, depth)
        clashes = set(frame.columns) & set(parents.columns)
        prefix = "detail_" * depth
        frame = frame.rename({name: re.sub("^(_number_)?", rf"\g<0>{prefix}", name, count=1) for name in clashes})
        if not self._source.fields:
            self._walk.present.update(prefix + name for name in clashes if not name.startswith("_"))
        return await self.join(_beside(parents, frame, places, children), depth + 1)

    def excuse_unread_levels(self) -> None:
        """A field is not missing from pages that could not be had."""
        for read, rule in zip(self._read[1:], self._source.parse_rule.levels[1:], strict=True):
            if not read:
                self._walk.present |= {field.name for field in rule.fields}

    def _calls(self, parents: pl.DataFrame, rule: Detail, depth: int) -> Iterable[Call | str | None]:
        """For each parent its request, or why it has none; None where a level above has said so already."""
        bases = parents[base_column(depth - 1)].to_list()
        if depth > 1 and not any(bases):  # The level above gave no records, and so none of its columns.
            yield from bases
            return
        wanted = [name for name in dict.fromkeys(names(rule.url)) if name in parents.columns]
        if unknown := [name for name in names(rule.url) if name not in wanted and name not in self._values]:
            fields = ", ".join(name for name in parents.columns if not name.startswith("_"))
            raise SourceError(f"the `detail` URL needs {{{unknown[0]}}}, but the records have only: {fields}")
        rows = tidy(parents, self._source, wanted).select(wanted).rows() if wanted else [()] * parents.height
        from_config, scope = is_remote(rule.url) and not _host_is_filled(rule.url), redact(rule.url)
        for row, base in zip(rows, bases, strict=True):
            if base is None:
                yield None
            elif None in row:
                yield f"detail: the record has no {wanted[row.index(None)]}, so its detail page was not fetched"
            else:
                try:
                    href = fill(rule.url, {**self._values, **dict(zip(wanted, row, strict=True))}, "url")
                    link = href if from_config else absolute(self._source, base, href)
                    url, anchor, _ = link.partition("#")
                    is_page = (is_remote(url) or "://" not in base) and not (anchor and url == base)
                    yield Call(url, scope, linked_from=None if from_config else base) if is_page else _no_page(link)
                except SourceError as error:
                    yield f"detail: {error}"

    async def _fetch(self, call: Call, depth: int) -> _Child:
        level, child = self._levels[depth], _Child()

        async def take(reply: Reply, page: Setting, chunks: Iterable[Chunk]) -> None:
            child.chunks += [(chunk, page.base_url, reply.entry.page) for chunk in chunks]

        try:
            await level.follow(self._replies, call, take)
        except NotArchivedError:
            raise
        except SourceError as error:
            settled = isinstance(error, FetchError) and (error.gone or error.forbidden) and not child.chunks
            settled |= str(error).endswith(NO_RECORD)
            child.problem = f"detail: {error}"
            child.chunks.clear()
            if not settled:
                self._failed += 1
                first = self._walk.error.partition(": ")[2] if self._walk.error else error
                self._walk.error = f"{self._failed} of its detail pages failed, the first: {first}"
            if not settled or self._source.merges:
                await self._keep_earlier(call, level, child, take, error if not settled else None)
        self._read[depth] |= any(chunk.count for chunk, _, _ in child.chunks)
        return child

    async def _keep_earlier(
        self, call: Call, level: Level, child: _Child, take: Take, fatal: SourceError | None
    ) -> None:
        if level.paginate and level.paginate.type != "none":
            # Some of a parent's children in place of all would be a silent loss.
            if fatal:
                raise fatal
        elif earlier := self._replies.stand_in(call):
            async with earlier as reply:
                await level.read(reply, take)
            child.problem = f"{child.problem}; its earlier values are kept"

    def _frame(self, children: Sequence[_Child], depth: int) -> pl.DataFrame:
        parts = [part for child in children for part in child.chunks if part[0].count]
        chunks = [chunk for chunk, _, _ in parts]
        self._walk.present.update(*{chunk.present for chunk in chunks})
        rows = [part for part in parts for _ in range(part[0].count)]
        bases = pl.Series(base_column(depth), [base for _, base, _ in rows], pl.String)
        origins = pl.DataFrame([bases, pl.Series(f"_page_{depth}", [page for _, _, page in rows], pl.Int32)])
        return origins.hstack(self._levels[depth].reader.frame(chunks)) if chunks else origins


def _beside(
    parents: pl.DataFrame, frame: pl.DataFrame, places: Sequence[int | None], children: Sequence[_Child]
) -> pl.DataFrame:
    """A left join, by position: a query for each list page would cost more than its detail pages' requests."""
    ends = [0, *accumulate(sum([chunk.count for chunk, _, _ in child.chunks]) for child in children)]
    theirs = [(place is not None and range(ends[place], ends[place + 1])) or (None,) for place in places]
    left = pl.Series([row for row, rows in enumerate(theirs) for _ in rows], dtype=pl.UInt32)
    right = pl.Series(list(chain.from_iterable(theirs)), dtype=pl.UInt32)
    return parents[left].hstack(frame[right].get_columns())


def base_column(depth: int) -> str:
    return f"_base_{depth}" if depth else "_base"


def _host_is_filled(template: str) -> bool:
    """A host that a record supplies is not the source's own."""
    return bool(names(template.split("/")[2]))


def _no_page(url: str) -> str:
    return f'detail: "{redact(url)[:200]}" is not a web page of its own'
