"""A draft as the commented YAML of a source."""

import re
from collections.abc import Iterator

from seed_assets.config.secrets import redact
from seed_assets.drafting.addresses import Address
from seed_assets.drafting.columns import Typed
from seed_assets.drafting.drafts import Draft
from seed_assets.drafting.writing import Template, comment, escaped, inline, one_line
from seed_assets.fetching.queries import without
from seed_assets.wording import counted

_YEAR = re.compile(r"(19|20)\d\d\D?")


def notes_of(draft: Draft) -> list[str]:
    """What the user should look at."""
    doubts = [f"{name}: {note}" for name, note in draft.columns.notes.items()] if draft.columns else []
    return [*draft.candidate.notes, *filter(None, [draft.paging.note]), *doubts]


def yaml_of(draft: Draft, id: str, address: Address) -> str:
    found, paging = draft.candidate, draft.paging
    lines = [f"# Drafted by `seed add`. Try an edit with `seed preview {id}`."]
    lines.append(f"source_type: {found.source_type}")
    lines += [f"{key}: {inline(value, in_brackets=False)}" for key, value in address.written.items()]
    lines += [f"error_selector: {inline(draft.error_selector)}"] if draft.error_selector else []
    if paging.keys and paging.second:
        url = {"url": _with_variables(paging.keys["url"], address)} if "url" in paging.keys else {}
        lines += comment(f"Confirmed: the second page brought {paging.second.text.height:,} more.")
        lines += comment(paging.note) if paging.note else []
        lines.append(f"paginate: {inline(paging.keys | url)}")
    elif paging.note:
        lines += [*comment(paging.note), "paginate: none"]
    rule = [f"  {key}: {inline(value)}" for key, value in found.rule.items() if key != "fields"]
    if rule:
        rule[-1] += f"  # {counted(draft.count, 'record')}"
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


def _with_variables(link: str, address: Address) -> Template:
    """A page's link may name the variables of the source's own URL, in place of their secrets, and no others."""
    sent = {*address.sent.get("params", ()), address.sent.get("auth", {}).get("name")}
    parts = re.split(r"(\$\{\w+\})", redact(without(link, lambda name, _: name in sent)))
    return Template("".join(part if part in address.written["url"] else escaped(part) for part in parts))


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
