"""What a crawl came to: its stints as one walk, with the pages that it missed and the limits that it reached."""

from collections import Counter
from collections.abc import Iterator, Sequence

from seed_assets.config.source import Source
from seed_assets.sources.crawling.reading import excuse_unused_rules
from seed_assets.storage.frontier.protocol import Frontier, Lead, Result, Terms
from seed_assets.storage.walks import Note, Walk
from seed_assets.wording import counted

_MOST_NOTES = 10_000  # of each rule; all are counted
_RULES = {"gone": "dead_link", "failed": "failed_page", "deep": "crawl_limit", "refused": "crawl_limit"}
_OWN_RULES = {*_RULES.values(), "skipped_page"}
_PAST = {
    "max_depth": "more than {:,} links from the start",
    "max_url_length": "longer than {:,} characters",
    "max_repeats": "with one name more than {:,} times in the path",
}


def join_stints(walk: Walk, stints: Sequence[Walk]) -> None:
    """Adds them to a walk that has read nothing."""
    for stint in stints:
        walk.requests += stint.requests if stint.run == walk.run else 0
        walk.records += stint.records
        walk.filtered += stint.filtered
        walk.skipped += stint.skipped
        walk.present |= stint.present
        walk.columns |= stint.columns
        walk.read_by |= stint.read_by
        walk.filled = dict(Counter(walk.filled) + Counter(stint.filled))
        walk.types += [types for types in stint.types if types not in walk.types]
        walk.notes += stint.notes
        walk.staged += stint.staged


def explain(walk: Walk, source: Source, frontier: Frontier, terms: Terms) -> str | None:
    """Fills in the walk's notes, why it stopped, and why it is incomplete. Gives the error if nothing came of it."""
    chosen, counts, limits = source.crawl.model_fields_set, Counter[str](), Counter[str]()
    first: dict[str, Note] = {}
    for lead, result in _remarks(frontier):
        limit = "max_depth" if result.state == "deep" else result.note if result.state == "refused" else None
        if limit:
            limits[limit] += 1
        if limit not in chosen:
            note = _note(source, lead, result, limit)
            first.setdefault(limit or note.rule, note)
            counts[note.rule] += 1
            walk.notes += [note] if counts[note.rule] <= _MOST_NOTES else []
    walk.skipped += counts["dead_link"] + counts["skipped_page"]
    faults = [
        f"the crawl reached its limit: {counted(count, 'URL')} {_past(source, limit)} left out, such as "
        f"{first[limit].value[:200]}. Add an endless series to `crawl.exclude`, or set `crawl.{limit}`"
        for limit, count in limits.items()
        if limit not in chosen
    ]
    if frontier.standing().waiting:
        limits["max_pages"] = 1
        if not source.crawl.max_pages:
            faults.append(
                f"the crawl reached its limit of {terms.max_pages:,} pages (`limits.pages`); set `crawl.max_pages`"
            )
    failure = first.get("failed_page")
    if failure:
        faults.insert(
            0, f"{counted(counts['failed_page'], 'page')} failed, as listed in quality.issues: {failure.message}"
        )
    walk.stopped = f"reached {' and '.join(limits)}" if limits else "no links left"
    walk.incomplete = walk.error = "; ".join(faults) or None
    excuse_unused_rules(source, walk)
    if walk.records:
        return None
    if not (pages := frontier.count("read")) and failure:
        return failure.message
    if failure or not (source.allow_empty or source.crawl.seen):
        return walk.incomplete if failure else _why_empty(source, walk, pages, first.get("skipped_page"))
    return None


def carry_over(old: Walk, walk: Walk) -> None:
    """What the fetching of a crawl found stays true when it is read again."""
    walk.incomplete = walk.error = old.incomplete
    walk.notes += [note for note in old.notes if note.rule in _OWN_RULES]
    walk.skipped += sum(note.rule in ("dead_link", "skipped_page") for note in old.notes)


def _remarks(frontier: Frontier) -> Iterator[tuple[Lead, Result]]:
    """A redirect is worth none, unless it leads back to itself through others that were requests of their own."""
    moved: dict[str, tuple[Lead, str]] = {}
    for lead, result in frontier.remarks():
        if result.state == "moved":
            moved[lead.url] = lead, result.note or ""
        else:
            yield lead, result
    while moved:
        url, passed = next(reversed(moved)), dict[str, Lead]()
        while url in moved:
            passed[url], url = moved.pop(url)
        if looped := passed.get(url):
            yield looped, Result(looped.id, "failed", f"{url}: it redirects in a loop")


def _note(source: Source, lead: Lead, result: Result, limit: str | None) -> Note:
    said = f"not followed, as it is a URL {_past(source, limit)}" if limit else result.note or ""
    said = said if lead.url[:100] in said else f"{lead.url[:500]}: {said}"
    message = f"{said}; linked from {lead.parent}" if lead.parent else said
    return Note(_RULES.get(result.state, "skipped_page"), lead.url, message, lead.parent or lead.url)


def _past(source: Source, limit: str) -> str:
    return _PAST[limit].format(getattr(source.crawl, limit))


def _why_empty(source: Source, walk: Walk, pages: int, skipped: Note | None) -> str:
    selectors = [text for place in walk.read_by for text in source.parse_rules[place].list_selector]
    if not (pages or skipped):
        cause = "its sitemaps list none"
    elif selectors:
        cause = f'list_selector "{" or ".join(selectors)}" matches nothing in them'
    elif skipped and not (pages and source.crawl.extract):
        cause = skipped.message
    else:
        cause = "none of their URLs matches `crawl.extract` and a rule with a `parse_rule`"
    return (
        f"the crawl read {counted(pages, 'page')} and found no record: {cause}. If that can be, set `allow_empty: true`"
    )
