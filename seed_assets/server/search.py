"""Finds datasets by words and tags, whatever their case, accents or width, and in scripts that have no spaces."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from seed_assets.publishing.meta import Meta

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\U00020000-\U0002ffff"
_TERM = re.compile(rf"[{_UNSPACED}]+|[^\s,;，。、；\"“”{_UNSPACED}]+")


def search(metas: Iterable[Meta], text: str = "", tags: Sequence[str] = ()) -> list[Meta]:
    """Those with every word and every tag: the best match first, and otherwise in the order given."""
    terms, wanted = _TERM.findall(_folded(text)), {_folded(tag) for tag in tags if tag}
    scored = [(_score(meta, terms), meta) for meta in metas if wanted <= set(map(_folded, tags_of(meta)))]
    return [meta for score, meta in sorted(scored, key=lambda pair: -pair[0]) if score]


def tags_of(meta: Meta) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*meta.tags, *meta.technical_tags)))


def _score(meta: Meta, terms: list[str]) -> int:
    if not terms:
        return 1
    fields = [part for field in meta.fields for part in (field.name, field.description, field.unit)]
    groups = (
        [meta.resource_id, meta.name],
        tags_of(meta),
        [meta.description, *meta.use_cases],
        [*fields, *meta.sources],
    )
    places = [_folded("\n".join(group)) for group in groups]
    anywhere = "\n".join(places)
    weights = [
        next((2 ** (len(places) - rank) for rank, place in enumerate(places) if term in place), 0)
        or _is_in_pieces(term, anywhere)
        for term in terms
    ]
    return sum(weights) if all(weights) else 0


def _is_in_pieces(term: str, text: str) -> bool:
    """北京空气 is two words, and finds 北京市空气质量: each of its characters is in some pair that the text has."""
    if not re.match(f"[{_UNSPACED}]", term):
        return False
    pairs = [False, *(term[at : at + 2] in text for at in range(len(term) - 1)), False]
    return all(pairs[at] or pairs[at + 1] for at in range(len(term)))


def _folded(text: str) -> str:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare)
