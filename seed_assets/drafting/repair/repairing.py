"""`seed repair`: sets a source's archived pages beside today's, and mends its file."""

import codecs
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from msgspec import structs

from seed_assets.config.loading import load_project, source_file
from seed_assets.config.mistakes import Where
from seed_assets.config.project import Project
from seed_assets.config.rule import Detail, Field, ParseRule
from seed_assets.config.secrets import redact, reveal
from seed_assets.config.source import Source
from seed_assets.drafting.html import next_links
from seed_assets.drafting.html.pages import tree_of
from seed_assets.drafting.paging import Trial
from seed_assets.drafting.repair.editing import edited
from seed_assets.drafting.repair.matching import Verdict, verdicts
from seed_assets.drafting.repair.values import Design
from seed_assets.drafting.sampling import Sample, Sampler, read
from seed_assets.drafting.writing import inline
from seed_assets.errors import ConfigError, SourceError
from seed_assets.extraction.page import Document
from seed_assets.sources.calls import Call, first_calls, headers_of
from seed_assets.sources.paging import Pager
from seed_assets.sources.planning import Plan
from seed_assets.sources.replies import FetchError, Reply
from seed_assets.storage.archive import Archive
from seed_assets.storage.archive_index import Entry
from seed_assets.storage.files import replacing
from seed_assets.storage.walks import Ledger, Walk

MOST_PAGES = 8  # of each level and design
MOST_WALKS = 4


@dataclass(frozen=True)
class Change:
    where: Where
    subject: str
    verdict: Verdict


def examine(project: Project, source: Source) -> list[Change]:
    """What is broken, each with its mended selectors if they could be found. Writes nothing."""
    if source.crawls or (source.parse_rule.detail and not source.fields):
        reason = "it is a crawl" if source.crawls else "it has detail pages but no `fields`"
        raise ConfigError(f"{source.id} cannot be repaired, as {reason}; `seed add URL --dry-run` shows what is there")
    with Ledger(project.root, source.id, create=False) as ledger:
        plan = Plan(project, source, ledger, "fetch", run="repair")
    walks = [walk for _, walk in sorted(plan.stored.items(), reverse=True) if walk.records]
    if not walks:
        raise SourceError(f"{source.id} has collected no rows that could be found again; draft it with `seed add`")
    values = plan.placeholders_of(walks[0])
    # From the start, since an increment has none of the records that are known.
    call = first_calls(project.root, source, structs.replace(walks[0], cursor=None), values)[0]
    with ExitStack() as stack:
        archive = stack.enter_context(Archive(project.root, source.id))
        sampler = stack.enter_context(Sampler(project, source, call.url, headers_of(source, values)))
        pages = _Pages(project, source, archive, sampler, stack)
        changes = list(_of_list(pages, walks, call))
        changes = changes if source.fields else list(map(_undeclared, changes))
        for depth, rule in enumerate(source.parse_rule.levels[1:], 1):
            assert isinstance(rule, Detail)
            changes += _changes(("parse_rule", *["detail"] * depth), *pages.details(rule, walks[0]))
    return changes


@dataclass(frozen=True)
class _Pages:
    project: Project
    source: Source
    archive: Archive
    sampler: Sampler
    stack: ExitStack

    def design(self, rule: ParseRule, documents: list[Document]) -> Design:
        return Design(self.source, rule, self.project.settings.limits, documents)

    def archived(self, entry: Entry, rule: ParseRule) -> Document | None:
        """None if it is gone, or has no records by this rule."""
        with suppress(SourceError):
            body = self.archive.body(entry)
            if isinstance(body, Path):
                self.stack.callback(body.unlink)
            document = Document(entry.url, body, entry.headers.get("content-type"), entry.fetched_at)
            if read(self.source, rule, self.project.settings.limits, document).text.height:
                return document
        return None

    def details(self, rule: Detail, walk: Walk) -> tuple[Design, Design]:
        old: list[Document] = []
        new: list[Document] = []
        entries = (self.archive.entry(walk.id, page) for page in range(self.archive.last_page(walk.id) + 1))
        own = (entry for entry in entries if entry and entry.role == "detail" and entry.scope == redact(rule.url))
        for entry in islice(own, 3 * MOST_PAGES):
            if len(old) < MOST_PAGES and (document := self.archived(entry, rule)):
                with suppress(FetchError):
                    url = reveal(entry.url, self.source.model_dump_json())
                    new.append(self.sampler.fetch(Call(url, entry.scope, linked_from=self.source.url[0])).document)
                    old.append(document)
        return self.design(rule, old), self.design(rule, new)


def _changes(where: Where, old: Design, new: Design) -> Iterator[Change]:
    if not old.documents:
        reason = "no page is both in the archive and still to be had, so there is nothing to compare"
        yield Change(where, str(where[-1]), Verdict(None, (), None, reason))
        return
    names = [field.name for field in old.rule.fields]
    for verdict in verdicts(old, new):
        place = ("fields", names.index(verdict.field), "selector") if verdict.field else ("list_selector",)
        yield Change((*where, *place), ".".join(map(str, [*where[1:], verdict.field or "list_selector"])), verdict)


def _of_list(pages: _Pages, walks: list[Walk], call: Call) -> Iterator[Change]:
    source, rule = pages.source, pages.source.parse_rule
    is_paged = source.paginate is not None and source.paginate.type != "none"
    opening = Pager(source, source.paginate, call, 1).call if source.paginate and is_paged else call
    reply = pages.sampler.fetch(opening)
    entries = islice(pages.archive.pages(walks[0].id), MOST_PAGES)
    documents = [document for entry in entries if (document := pages.archived(entry, rule))]
    if documents and not rule.fields:
        names = read(source, rule, pages.project.settings.limits, documents[0]).names
        rule = rule.model_copy(update={"fields": tuple(Field(name=name) for name in names)})
    if (
        documents
        and not rule.list_selector
        and pages.design(rule, documents).text((), rule.fields).height == len(documents)
    ):
        documents = documents[:1]
    changes = list(_changes(("parse_rule",), pages.design(rule, documents), pages.design(rule, [reply.document])))
    mended = _mended(rule, changes)
    earlier = (pages.archive.pages(walk.id)[:1] for walk in _spread(walks[1:]))
    for document in (found for entries in earlier for entry in entries if (found := pages.archived(entry, rule))):
        changes = [_checked(change, pages.design(rule, [document]), mended) for change in changes]
    yield from changes
    if documents and all(change.verdict.selectors for change in changes):
        yield from _of_paging(pages, mended, call, reply, documents[0])


def _undeclared(change: Change) -> Change:
    verdict = change.verdict
    if not (verdict.field and verdict.selectors):
        return change
    field = inline({"name": verdict.field, "selector": verdict.selectors})
    advice = f"{verdict.evidence}; to keep its name, list the columns under `fields`, this one as {field}"
    return replace(change, verdict=replace(verdict, selectors=None, evidence=advice))


def _spread(walks: list[Walk]) -> list[Walk]:
    """From the oldest on, as those may be of a design before the last."""
    return walks[:: -max(1, len(walks) // MOST_WALKS)][:MOST_WALKS]


def _checked(change: Change, earlier: Design, mended: ParseRule) -> Change:
    for field, anew in zip(earlier.rule.fields, mended.fields, strict=True):
        is_concerned = field.is_extracted and change.verdict.field in (None, field.name) and change.verdict.selectors
        if is_concerned and earlier.column(earlier.rule.list_selector, field) != earlier.column(
            mended.list_selector, anew
        ):
            reason = f"{change.verdict.selectors} would change rows that an earlier run collected"
            return replace(change, verdict=replace(change.verdict, selectors=None, evidence=reason))
    return change


def _mended(rule: ParseRule, changes: list[Change]) -> ParseRule:
    found = {change.verdict.field: change.verdict.selectors for change in changes if change.verdict.selectors}
    fields = tuple(
        field.model_copy(update={"selector": found.get(field.name, field.selector)}) for field in rule.fields
    )
    return rule.model_copy(update={"fields": fields, "list_selector": found.get(None, rule.list_selector)})


def _of_paging(pages: _Pages, rule: ParseRule, call: Call, reply: Reply, old: Document) -> Iterator[Change]:
    """A next link that is no longer found would end each walk after one page, with no error."""
    source, limits, paginate = pages.source, pages.project.settings.limits, pages.source.paginate
    if not paginate or not paginate.selector:
        return

    def sample_of(page: Reply) -> Sample:
        return read(source, rule, limits, page.document, first=page is reply)

    first = sample_of(reply)
    if first.page.link(paginate.selector) or not read(source, rule, limits, old).page.link(paginate.selector):
        return
    is_page = source.source_type in ("web_list", "web_table")
    links = list(next_links.guesses(tree_of(source, limits, reply.document))) if is_page else []
    keys = Trial(source, pages.sampler, call, reply, first, sample_of, None).paging(links, {}).keys or {}
    if keys.get("type") == paginate.type and keys.get("param") == paginate.param:
        verdict = Verdict(None, (paginate.selector,), (keys["selector"],), "leads to a page with new records")
    else:
        verdict = Verdict(None, (paginate.selector,), None, "found a next page before, and finds none now")
    yield Change(("paginate", "selector"), "paginate.selector", verdict)


def write(project: Project, source: Source, changes: list[Change]) -> str:
    """Gives the file's name. It is left as it was unless it then loads as exactly the mended source."""
    label = source_file(project.root, source.id)
    path = (project.root / label).resolve()
    content, mode = path.read_bytes(), path.stat().st_mode
    marks = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
    encoding = next((name for mark, name in marks.items() if content.startswith(mark)), "utf-8")
    text, expected = content.decode(encoding), source.model_dump(mode="json")
    for change in changes:
        if selectors := change.verdict.selectors:
            value = selectors[0] if change.where[0] == "paginate" else list(selectors)
            text, holder = edited(text, change.where, value), expected
            for step in change.where[:-1]:
                holder = holder[step]  # type: ignore[index]
            holder[str(change.where[-1])] = value

    def store(body: bytes) -> None:
        try:
            with replacing(path) as draft:
                draft.write_bytes(body)
                draft.chmod(mode)
        except OSError as error:
            raise ConfigError(f"{label} cannot be written: {error.strerror}") from None

    store(text.encode(encoding))
    loaded = load_project(project.root).sources.get(source.id)
    if loaded is None or loaded.model_dump(mode="json") != expected:
        store(content)
        raise ConfigError(f"{label} is unchanged: an anchor shares these lines with others, so edit them by hand")
    return label
