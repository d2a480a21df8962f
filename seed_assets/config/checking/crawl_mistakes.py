"""Where a crawl's keys do not fit the rest of its source."""

from collections.abc import Iterator

from seed_assets.config.mistakes import Mistake, Where
from seed_assets.config.rule import Field, ParseRule
from seed_assets.config.source import Source

_INSTEAD = {
    "partition": 'list its start URLs under "url"',
    "paginate": 'it reaches further pages through "crawl.follow"',
    "incremental": "it asks the server for changed pages by itself",
}


def rule_places(source: Source) -> Iterator[tuple[Where, ParseRule]]:
    """Each `parse_rule` that is written in the file."""
    yield ("parse_rule",), source.parse_rule
    for index, rule in enumerate(source.crawl.rules):
        if rule.parse_rule:
            yield ("crawl", "rules", index, "parse_rule"), rule.parse_rule


def crawl_mistakes(source: Source) -> Iterator[Mistake]:
    if not source.crawls:
        if "crawl" in source.model_fields_set:
            yield Mistake(("crawl",), f'"crawl" needs "source_type: crawl", not {source.source_type}')
        return
    for key, advice in _INSTEAD.items():
        if getattr(source, key):
            yield Mistake((key,), f'a crawl has no "{key}"; {advice}')
    first: dict[str, Field] = {}
    for where, rule in rule_places(source):
        if rule.detail:
            message = 'a crawl has no "detail"; give those pages a rule under "crawl.rules", or use web_list'
            yield Mistake((*where, "detail"), message)
        if source.fields and not rule.fields and (rule.list_selector or where != ("parse_rule",)):
            yield Mistake(where, 'give "fields" in every parse_rule of a crawl, or in none of them')
        for index, field in enumerate(rule.fields):
            other = first.setdefault(field.name.lower(), field)
            if other not in rule.fields and (other.name, other.type, other.all) != (field.name, field.type, field.all):
                message = f'"{other.name}" is one column for all rules, so spell it alike, with one "type" and "all"'
                yield Mistake((*where, "fields", index), message)
