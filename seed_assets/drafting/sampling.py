"""Fetches a few replies and tries rules on them, with the fetcher and readers of a run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

import msgspec
import polars as pl

from seed_assets.config.project import Project
from seed_assets.config.rule import ParseRule
from seed_assets.config.secrets import redact, redact_body
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.extraction.page import Chunk, Document, Page
from seed_assets.extraction.reader import Reader
from seed_assets.fetching.bodies import delete_spooled
from seed_assets.fetching.fetcher import Fetcher
from seed_assets.fetching.files import is_remote
from seed_assets.fetching.messages import Outcome
from seed_assets.fetching.origins import target_of
from seed_assets.sources.calls import Call
from seed_assets.sources.replies import FetchError, Reply
from seed_assets.storage.archive_index import Entry

SAMPLE_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Sample:
    """What one rule reads in one document."""

    document: Document
    page: Page
    text: pl.DataFrame  # as `cleaning.batch.clean` takes it
    is_whole: bool

    @property
    def names(self) -> list[str]:
        return [name for name in self.text.columns if not name.startswith("_")]


class Sampler:
    """Asks for nothing twice, and follows links on the origin of `home` alone."""

    def __init__(self, project: Project, source: Source, home: str, headers: dict[str, str] | None = None) -> None:
        self._fetcher, self._home, self._headers = Fetcher(project, source), home, headers
        self._outcomes: dict[tuple[str, bytes | None], Outcome] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._fetcher.__exit__()
        for outcome in self._outcomes.values():
            delete_spooled(outcome.response)

    def fetch(self, call: Call) -> Reply:
        request = call.request()
        if (key := (request.url, request.body)) not in self._outcomes:
            self._fetcher.submit(request, None, self._headers)
            while not (finished := self._fetcher.poll(1)):
                pass
            self._outcomes[key] = finished[0][1]
        outcome = self._outcomes[key]
        if outcome.failure or not (response := outcome.response):
            raise FetchError(outcome.failure or "no reply", outcome.response.status if outcome.response else 0)
        body = redact_body(response.body) if isinstance(response.body, bytes) else response.body
        entry = Entry(0, 0, "page", b"", redact(response.url), response.status, response.fetched_at, "", {}, call.scope)
        document = Document(entry.url, body, response.headers.get("content-type"), response.fetched_at)
        return Reply(entry, response.url, response.headers, document)

    def follow(self, call: Call) -> Reply:
        if not self._is_home(call.url):
            where = "on another site" if is_remote(self._home) else "on the network, and this is a saved file"
            raise FetchError(f"it is {where}")
        return self.fetch(msgspec.structs.replace(call, may_follow=self._is_home))

    def _is_home(self, url: str) -> bool:
        if not (is_remote(url) and is_remote(self._home)):
            return not (is_remote(url) or is_remote(self._home))
        secured = "https:" + self._home.partition(":")[2]
        try:
            return target_of(url).origin in (target_of(self._home).origin, target_of(secured).origin)
        except ValueError:
            return False


def read(source: Source, rule: ParseRule, limits: Limits, document: Document, first: bool = True) -> Sample:
    reader = Reader(source, rule, limits)
    page = reader.open(document)
    chunks: list[Chunk] = []
    size, is_whole = 0, True
    for chunk in page.chunks(first):
        if size > SAMPLE_BYTES:
            is_whole = False
            break
        chunks.append(chunk)
        size += chunk.size
    text = reader.frame(chunks)
    hints = {
        "_walk": pl.lit(0, pl.Int64),
        "_scope": pl.lit(""),
        "_mark": pl.lit(chunks[0].decimal_mark if chunks else None, pl.String),
        "_base": pl.lit(page.base_url),
        "_fetched_at": pl.lit(datetime.fromtimestamp(document.fetched_at, UTC)),
    }
    return Sample(document, page, text.with_columns(**hints).head(text.height), is_whole)


def with_rule(source: Source, rule: dict[str, Any], **keys: Any) -> Source:
    return source.model_copy(update={"parse_rule": ParseRule.model_validate(rule), **keys})


def stacked(samples: Sequence[Sample]) -> pl.DataFrame:
    return pl.concat([sample.text for sample in samples], how="diagonal_relaxed")


def only(text: pl.DataFrame, names: Collection[str]) -> pl.DataFrame:
    """Those columns, with the hints that cleaning needs."""
    return text.select(name for name in text.columns if name in names or name.startswith("_"))
