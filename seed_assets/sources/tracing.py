"""A stored row's way back to its archived text. Only the replies of its own page are read."""

import contextlib
import gc
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl

from seed_assets.cleaning.batch import tidy
from seed_assets.cleaning.knowledge import Knowledge
from seed_assets.config.project import Project
from seed_assets.config.rule import Field
from seed_assets.config.secrets import redact
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.sources import loop
from seed_assets.sources.batches import Piece, text_of
from seed_assets.sources.collecting import knowledge
from seed_assets.sources.pages import levels_of
from seed_assets.sources.planning import Plan
from seed_assets.sources.rereading import reread
from seed_assets.storage.archive import Archive
from seed_assets.storage.archive_index import Entry
from seed_assets.storage.status import read_status
from seed_assets.storage.walks import Ledger, Walk


@dataclass(frozen=True)
class Fetched:
    url: str
    fetched_at: datetime
    status: int
    sha256: str
    file: str | None  # in the archive, relative to the project


@dataclass(frozen=True)
class ValueTrace:
    field: str
    value: Any
    selector: str
    text: Any  # as it stands in the archive
    steps: list[str]
    issues: list[str]
    reply: int  # its place in `RowTrace.replies`


@dataclass(frozen=True)
class RowTrace:
    source: str
    partition: str
    record: int  # on its page, from 1
    suspect: bool
    replies: list[Fetched]  # the page, then its detail pages
    values: list[ValueTrace]
    issues: list[str]  # that name no one field
    caveat: str | None = None


class _FoundError(Exception):
    """Ends the reading of a page."""


def trace_rows(project: Project, source: Source, rows: Sequence[Mapping[str, Any]]) -> list[RowTrace]:
    """`rows` are rows of the source's table, hidden columns and all."""
    with Ledger(project.root, source.id) as ledger, Archive(project.root, source.id) as archive:
        tracer = _Tracer(project, Plan(project, source, ledger, "due", run="why"), archive, knowledge(ledger))
        return [tracer.trace(row, rows) for row in rows]


class _Tracer:
    def __init__(self, project: Project, plan: Plan, archive: Archive, known: Knowledge) -> None:
        self._root, self._plan, self._archive, self._readings = project.root, plan, archive, known.readings
        self._source = plan.source
        self._levels = levels_of(project, plan.source, known)
        status = read_status(project.root, plan.source.id)
        self._types = status.types if status else {}
        self._read_as: dict[tuple[int, int], Source] = {}  # In a crawl, each rule has its own view of the source.
        self._texts: dict[tuple[int, int], dict[int, pl.DataFrame]] = {}

    def trace(self, row: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> RowTrace:
        walk, entry = self._plan.stored.get(row["_walk"]), self._archive.entry(row["_walk"], row["_page"])
        text, caveat = None, None
        try:
            if not (walk and entry):
                raise SourceError("its reply is no longer in the archive")
            if walk.rules != self._plan.rules:
                caveat = "the rules were edited after this row was cleaned; `seed run` rebuilds it"
            text = self._text(walk, entry, rows)[row["_record"]]
        except (SourceError, KeyError) as error:
            cause = error if isinstance(error, SourceError) else "the present rules do not find this record"
            caveat = f"its archived text cannot be shown: {cause}"
        entries = [entry] if entry else []
        for depth in range(1, len(self._levels)):
            page = text[f"_page_{depth}"][0] if text is not None and f"_page_{depth}" in text.columns else None
            if page is not None and (detail := self._archive.entry(row["_walk"], page)):
                entries.append(detail)
        replies = [self._fetched(entry) for entry in entries] or [Fetched(row["_url"], row["_fetched_at"], 0, "", None)]
        findings = row["_findings"] or []
        names = [name for name in row if not name.startswith("_")]
        issues = [finding["message"] for finding in findings if finding["field"] not in names]
        if row["_conflict"]:
            issues.append(f"unique: a different row has the same {', '.join(self._source.key)}")
        values = [self._value(name, row, text, entry, len(replies)) for name in names]
        suspect = row["_invalid"] or row["_conflict"]
        return RowTrace(
            self._source.id, row["_partition"], row["_record"] + 1, suspect, replies, values, issues, caveat
        )

    def _text(self, walk: Walk, entry: Entry, rows: Sequence[Mapping[str, Any]]) -> dict[int, pl.DataFrame]:
        """Of all the rows that are asked about on this page, so that it is read once."""
        if (place := (walk.id, entry.page)) in self._texts:
            return self._texts[place]
        wanted = {row["_record"] for row in rows if (row["_walk"], row["_page"]) == place}
        found = self._texts[place] = {}

        def take(piece: Piece) -> None:
            if here := [record for record in wanted if piece.first <= record < piece.first + piece.count]:
                text, self._read_as[place] = text_of([piece]), piece.origin.level.source
                found.update({record: text.slice(record - piece.first, 1) for record in here})
            if len(found) == len(wanted):
                raise _FoundError

        again = walk.again(walk.rules)
        with contextlib.suppress(_FoundError), _collecting_seldom():
            loop.run(reread(self._plan, self._levels, self._archive, walk, again, [entry], take, parents_at_once=50))
        return found

    def _value(
        self, name: str, row: Mapping[str, Any], text: pl.DataFrame | None, entry: Entry | None, replies: int
    ) -> ValueTrace:
        source = self._read_as.get((row["_walk"], row["_page"]), self._source)
        declared = ((depth, f) for depth, level in enumerate(source.parse_rule.levels) for f in level.fields)
        depth, field = next(((depth, f) for depth, f in declared if f.name == name), (0, Field(name=name)))
        issues = [finding["message"] for finding in row["_findings"] or [] if finding["field"] == name]
        exact, steps = None, []
        if text is not None and field.expr is None and name in text.columns:
            exact = text[name].to_list()[0]
            steps = _steps(field, exact, tidy(text, source, [name])[name].to_list()[0])
            kind = self._types.get(name, field.type)
            if exact is not None and kind not in ("string", "url"):
                reading = self._readings.get(entry.scope, {}).get(name) if entry and not depth else None
                steps.append(_cast(field, kind, reading, self._source.timezone, row[name], issues))
        selector, steps = redact(_selector(field)), [redact(step) for step in steps]
        return ValueTrace(name, row[name], selector, exact, steps, issues, min(depth, replies - 1))

    def _fetched(self, entry: Entry) -> Fetched:
        file = self._archive.file_of(entry)
        at = datetime.fromtimestamp(entry.fetched_at, UTC)
        return Fetched(
            entry.url, at, entry.status, entry.sha256, file.relative_to(self._root).as_posix() if file else None
        )


@contextlib.contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Or the collector goes over a batch's elements again and again, which takes longer than reading them."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _selector(field: Field) -> str:
    if field.expr:
        return f"expr {field.expr}"
    if field.value is not None:
        return f"value {field.value}"
    return f"selector {' or '.join(field.selectors)}" + (f", attribute {field.attr}" if field.attr else "")


def _steps(field: Field, exact: object, tidied: object) -> list[str]:
    """The steps of `cleaning.batch.tidy` that had an effect."""
    if exact == tidied:
        return []
    if not isinstance(exact, str):
        return ["each match cleaned" if exact else "default"]
    trimmed = exact.strip()
    wide = re.search("[\uff01-\uff5e]", trimmed) and not re.search("[\uff01-\uff5e]", str(tidied))
    folded = unicodedata.normalize("NFKC", trimmed) if wide else trimmed
    steps = {
        f"function {field.function}": field.function,
        "trimmed": trimmed != exact,
        "full-width folded": wide,
        f"regex {field.regex}": field.regex,
        f"{field.case} case": field.case and tidied is not None and tidied != folded,
        "made absolute": field.type == "url" and tidied not in (None, folded),
        "read as missing": tidied is None and not field.regex,
        "default": field.default is not None and tidied == field.default != folded,
    }
    return [step for step, applied in steps.items() if applied] or ["white space tidied"]


def _cast(field: Field, kind: str, reading: str | None, timezone: str, value: object, issues: list[str]) -> str:
    if value is None:
        return f"not readable as {kind}" if issues else "null"
    details = [f"format {' or '.join(field.format)}"] if field.format else []
    details += [f"reading {reading}"] if reading and reading != "." else []
    details += [f"in {timezone} unless it names a zone"] if kind == "datetime" and timezone != "UTC" else []
    return f"read as {kind}" + (f" ({', '.join(details)})" if details else "")
