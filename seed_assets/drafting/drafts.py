"""From a chosen candidate to its fields, types, paging and key."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.drafting import envelopes, json_lists
from seed_assets.drafting.candidates import Candidate, Keys
from seed_assets.drafting.columns import Typed, named_by_type, typed
from seed_assets.drafting.declaring import declared
from seed_assets.drafting.html import next_links
from seed_assets.drafting.html.pages import tree_of
from seed_assets.drafting.keys import key_of
from seed_assets.drafting.paging import Paging, Trial
from seed_assets.drafting.sampling import Sample, Sampler, read, stacked, with_rule
from seed_assets.extraction.json.page import JsonPage
from seed_assets.extraction.page import Document
from seed_assets.sources.calls import Call
from seed_assets.sources.replies import Reply


@dataclass(frozen=True)
class Draft:
    candidate: Candidate
    count: int  # of the records on the first page
    columns: Typed | None  # None where they are left to a run
    key: str | None
    paging: Paging
    error_selector: str | None


def draft(source: Source, limits: Limits, sampler: Sampler, call: Call, found: Candidate, is_one: bool) -> Draft:
    """`is_one` says that the source is this document, and not a glob that matches it."""
    reply = sampler.fetch(call)
    source = with_rule(source, found.rule, source_type=found.source_type)
    fields = found.rule.get("fields") or declared(source, limits, reply.document)
    source = with_rule(source, found.rule | {"fields": fields})

    def sample_of(page: Reply) -> Sample:
        sample = read(source, source.parse_rule, limits, page.document, first=page is reply)
        return replace(sample, text=sample.text.slice(found.headed))

    def key_in(columns: Typed | None, is_whole: bool) -> str | None:
        subject = f"{source.id} {call.url.partition('?')[0]} {found.rule.get('list_selector')}"
        return key_of(columns.fields, columns.rows, is_whole, source.merges, subject) if columns else None

    first = sample_of(reply)
    is_whole = is_one and first.is_whole
    columns = typed(source, fields, first.text, is_whole) if fields else None
    root = json_lists.root_of(source, limits, reply.document, found.rule) if isinstance(first.page, JsonPage) else None
    is_wrapped = found.rule.get("list_selector", ".") != "."
    links = list(_links(source, limits, reply.document))
    trial = Trial(source, sampler, call, reply, first, sample_of, key_in(columns, False), envelopes.echoed(root))
    paging = trial.paging(links, envelopes.totals(root) if is_wrapped else {}) if first.is_whole else Paging()
    is_whole = is_whole and not paging.is_named
    if not first.is_whole:
        found = replace(found, notes=(*found.notes, "Only the start of the file was looked at, so it gets no key."))
    if paging.second and fields:
        fields = _with_later_keys(source, limits, found, fields, paging.second)
        source = with_rule(source, found.rule | {"fields": fields})
        both = [
            read(source, source.parse_rule, limits, document) for document in (reply.document, paging.second.document)
        ]
        both = [replace(sample, text=sample.text.slice(found.headed)) for sample in both]
        columns = typed(source, fields, stacked(both), False)
    if columns and found.source_type == "web_list" and "embedded" not in found.rule:
        columns = _renamed(columns, named_by_type(columns.fields))
    error = envelopes.error_selector(root) if is_wrapped and found.source_type == "api" else None
    return Draft(
        found, first.text.height, columns, key_in(columns, is_whole) if first.is_whole else None, paging, error
    )


def _with_later_keys(
    source: Source, limits: Limits, found: Candidate, fields: list[Keys], second: Sample
) -> list[Keys]:
    """Adds the JSON keys that only the second page has."""
    if not isinstance(second.page, JsonPage) or found.headed:
        return fields
    embedded = {key: value for key, value in found.rule.items() if key == "embedded"}
    same = [c for c in json_lists.candidates(source, limits, second.document, embedded) if c.label == found.label]
    known = {field.get("selector", field["name"]) for field in fields} | {field["name"] for field in fields}
    later = same[0].rule.get("fields", []) if same else []
    new = [field for field in later if not known & {field["name"], field.get("selector")}]
    return fields + [field | {"optional": True} for field in new]


def _links(source: Source, limits: Limits, document: Document) -> Iterator[Keys]:
    if source.source_type in ("web_list", "web_table"):
        tree = tree_of(source, limits, document)
        guesses = list(next_links.guesses(tree))
        if not any(next_links.is_chapter(tree, guess["selector"]) for guess in guesses if "selector" in guess):
            yield from guesses


def _renamed(columns: Typed, names: dict[str, str]) -> Typed:
    fields = [field | {"name": names.get(field["name"], field["name"])} for field in columns.fields]
    notes = {names.get(name, name): note for name, note in columns.notes.items()}
    return Typed(fields, notes, columns.rows.rename(names))
