"""From a chosen candidate to the text of a source."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from seed_assets.config.secrets import redact
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.drafting import envelopes, json_lists
from seed_assets.drafting.addresses import Address
from seed_assets.drafting.candidates import Candidate, Keys
from seed_assets.drafting.columns import Typed, named_by_type, typed
from seed_assets.drafting.html import next_links
from seed_assets.drafting.html.pages import tree_of
from seed_assets.drafting.keys import key_of
from seed_assets.drafting.paging import Paging, Trial
from seed_assets.drafting.sampling import Sample, Sampler, read, stacked, with_rule
from seed_assets.drafting.writing import Template, comment, escaped, inline, one_line
from seed_assets.errors import SourceError
from seed_assets.extraction.json.page import JsonPage
from seed_assets.extraction.page import Document
from seed_assets.sources.calls import Call
from seed_assets.sources.replies import Reply

_YEAR = re.compile(r"(19|20)\d\d\D?")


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
    fields = found.rule.get("fields") or _columns(source, limits, reply.document, found.rule)
    source = with_rule(source, found.rule | {"fields": fields})

    def sample_of(page: Reply) -> Sample:
        sample = read(source, source.parse_rule, limits, page.document, first=page is reply)
        return replace(sample, text=sample.text.slice(found.headed))

    def key_in(columns: Typed | None, is_whole: bool) -> str | None:
        subject = f"{source.id} {call.url.partition('?')[0]} {found.rule.get('list_selector')}"
        return columns and key_of(columns.fields, columns.rows, is_whole, source.merges, subject)

    first = sample_of(reply)
    is_whole = is_one and first.is_whole
    columns = typed(source, fields, first.text, is_whole) if fields else None
    root = json_lists.root_of(source, limits, reply.document, found.rule) if isinstance(first.page, JsonPage) else None
    is_wrapped = found.rule.get("list_selector", ".") != "."
    links = list(_links(source, limits, reply.document))
    trial = Trial(source, sampler, call, reply, first, sample_of, key_in(columns, False))
    paging = trial.paging(links, envelopes.totals(root) if is_wrapped else {}) if first.is_whole else Paging()
    is_whole = is_whole and not paging.is_named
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


def _columns(source: Source, limits: Limits, document: Document, rule: Keys) -> list[Keys]:
    """The reader's own columns as fields, provided that each then finds the very same text."""
    whole = read(source, source.parse_rule, limits, document)
    if not 0 < len(whole.names) <= json_lists.MOST_FIELDS:
        return []

    def by(fields: list[Keys]) -> Sample:
        return read(source, with_rule(source, rule | {"fields": fields}).parse_rule, limits, document)

    fields: list[Keys] = [{"name": name} for name in whole.names]
    if source.source_type == "feed":
        return [field | ({"type": "url"} if field["name"] == "link" else {}) for field in fields]
    try:
        text = by(fields).text
    except SourceError:
        return []
    for field in fields:
        column = whole.text[field["name"]]
        if not text[column.name].fill_null("").equals(column.fill_null("")):
            # XML gives an element that repeats as an array.
            if not column.filter(text[column.name].ne_missing(column)).str.starts_with("[").all():
                return []
            field["all"] = True
    if source.source_type == "web_table" and "link" not in whole.names:
        with suppress(SourceError):
            links = by([{"name": name, "selector": name, "attr": "href"} for name in whole.names]).text
            full = [name for name in whole.names if links[name].drop_nulls().n_unique() > max(2, 0.9 * links.height)]
            fields += [{"name": "link", "selector": name, "attr": "href", "type": "url"} for name in full[:1]]
    return fields


def _renamed(columns: Typed, names: dict[str, str]) -> Typed:
    fields = [field | {"name": names.get(field["name"], field["name"])} for field in columns.fields]
    notes = {names.get(name, name): note for name, note in columns.notes.items()}
    return Typed(fields, notes, columns.rows.rename(names))


def notes_of(draft: Draft) -> list[str]:
    """What the user should look at."""
    doubts = [f"{name}: {note}" for name, note in draft.columns.notes.items()] if draft.columns else []
    return [*draft.candidate.notes, *filter(None, [draft.paging.note]), *doubts]


def yaml_of(draft: Draft, id: str, address: Address) -> str:
    found, paging = draft.candidate, draft.paging
    lines = [f"# Drafted by `seed add`. Try an edit with `seed preview {id}`."]
    lines += [f"source_type: {found.source_type}", f"url: {inline(address.written, in_brackets=False)}"]
    lines += [f"auth: {inline(address.written_auth)}"] if address.written_auth else []
    lines += [f"error_selector: {inline(draft.error_selector)}"] if draft.error_selector else []
    if paging.keys and paging.second:
        url = {"url": Template(redact(escaped(paging.keys["url"])))} if "url" in paging.keys else {}
        lines += comment(f"Confirmed: the second page brought {paging.second.text.height:,} more.")
        lines.append(f"paginate: {inline(paging.keys | url)}")
    elif paging.note:
        lines += [*comment(paging.note), "paginate: none"]
    rule = [f"  {key}: {inline(value)}" for key, value in found.rule.items() if key != "fields"]
    if rule:
        rule[-1] += f"  # {draft.count:,} record{'s' * (draft.count != 1)}"
    lines += [line for note in found.notes for line in comment(note)]
    if draft.columns:
        lines += ["parse_rule:", *rule, *_field_lines(draft.columns)]
    else:
        lines += [
            "# With no `fields`, a run takes every column and infers its type.",
            *["parse_rule:"] * bool(rule),
            *rule,
        ]
    if found.headed and draft.columns:
        lines += _without_header(draft.columns)
    if draft.key:
        lines.append(f"key: {inline(draft.key)}  # filled and different in every record seen")
    elif found.source_type == "web_list":
        lines += ["# No field identifies a record, so each run replaces the last. With a `key`, runs can merge."]
        lines.append("mode: replace")
    return "\n".join(lines) + "\n"


def _field_lines(columns: Typed) -> Iterator[str]:
    names = [field["name"] for field in columns.fields]
    if sum(bool(_YEAR.fullmatch(name)) for name in names) > 3:
        yield r"  # For a row a year, add `unpivot: {columns: '^\d{4}', name: year}` and list the fields anew."
    yield "  fields:"
    for field in columns.fields:
        if note := columns.notes.get(field["name"]):
            yield from comment(note, "    ")
        line = f"    - {inline(field)}"
        values = columns.rows[field["name"]].drop_nulls()
        is_obscure = "selector" in field and field.get("type", "string") == "string" and not field.get("all")
        yield (
            line + (f"  # {one_line(values[0], 30)}" if is_obscure and len(values) and len(line) < 84 else "").rstrip()
        )


def _without_header(columns: Typed) -> list[str]:
    """A header's text is no number, so it is null in a column that has one in every record."""
    numbers = [f["name"] for f in columns.fields if "type" in f and not columns.rows[f["name"]].has_nulls()]
    if not numbers:
        return ["# The first record holds the names of the columns. Leave it out with `where`."]
    condition = f'"{numbers[0]}" IS NOT NULL'
    return [f"where: {inline(condition)}  # leaves out the first record, which names the columns"]
