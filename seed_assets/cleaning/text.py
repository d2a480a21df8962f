"""What is done to a value while it is still text: trimming, width, `regex`, `missing` and `case`."""

import polars as pl

from seed_assets.cleaning.parsed import Parsed, kept, revised
from seed_assets.config.functions import Function
from seed_assets.config.rule import Field
from seed_assets.config.secrets import redact

NULL_WORDS = ["", "na", "n/a", "#n/a", "null", "nan", "-", "–", "—"]
_NULL_WORD = f"(?i)^(?:{'|'.join(NULL_WORDS)})$"

# Joiners are left out: one at the end of an emoji or a Persian word is part of it.
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + _INVISIBLE
_PADDED = rf"^$|^[\s\x1c-\x1f{_INVISIBLE}]|[\s\x1c-\x1f{_INVISIBLE}]$"

_NARROW = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_NARROW |= {"\u3000": " ", "￠": "¢", "￡": "£", "￥": "¥", "￦": "₩"}
_NARROW_IN_PROSE = {wide: narrow for wide, narrow in _NARROW.items() if wide not in "，！？：；（）［］～＂＇"}
_WIDE = r"[\uff01-\uff5e\u3000\uffe0-\uffe6]"
_DECOMPOSED = r"[\p{M}\u1160-\u11ff]"
_PROSE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}。、]"


def trim(text: pl.Series) -> pl.Series:
    """An empty text becomes null."""
    text = text.str.strip_chars(_SPACES)
    return kept(text, text != "")


def compose(text: pl.Series) -> pl.Series:
    """An accent that was saved apart from its letter, as macOS does, becomes one character with it."""
    return revised(text, text.str.contains(_DECOMPOSED), lambda marked: marked.str.normalize("NFC"))


def narrow(text: pl.Series) -> pl.Series:
    """Every full-width form as its half-width one: for numbers and dates, which hold no prose."""
    return revised(text, text.str.contains(_WIDE), lambda wide: wide.str.replace_many(_NARROW))


def fold(text: pl.Series) -> pl.Series:
    """As `narrow`, but Chinese, Japanese and Korean text keeps its own punctuation."""

    def folded(wide: pl.Series) -> pl.Series:
        wide = wide.str.replace_many(_NARROW_IN_PROSE)
        return revised(wide, ~wide.str.contains(_PROSE), narrow)

    return revised(text, text.str.contains(_WIDE), folded)


def normalize(text: pl.Series) -> pl.Series:
    """Trimmed, composed and folded. One search finds the few values that need any of it."""
    untidy = text.str.contains(f"{_PADDED}|{_WIDE}|{_DECOMPOSED}")
    return revised(text, untidy, lambda values: fold(compose(trim(values))))


def is_null_word(text: pl.Series) -> pl.Series:
    return text.str.contains(_NULL_WORD).fill_null(True)


def prepare(raw: pl.Series, field: Field) -> Parsed:
    """The text that is to be cast, and a reason wherever `function` refused it or `regex` matched nothing."""
    # A full-width letter in an address or a JSON document is data.
    neat = trim if field.type in ("url", "json") else normalize
    missing = neat(pl.Series(field.missing, dtype=pl.String)).drop_nulls().to_list() if field.missing else []
    raw, reasons = _rewritten(raw, field.function) if field.function else (raw, None)
    text = _without(neat(raw), missing)
    if field.regex:
        found = _first_group(text, field.regex)
        if found.null_count() > text.null_count():
            # The pattern may have been written from the page, with its full-width signs.
            found = found.fill_null(_first_group(kept(trim(raw), text.is_not_null()), field.regex))
            failed = found.is_null() & (text.is_not_null() if field.type == "string" else ~is_null_word(text))
            reason = pl.when(failed).then(pl.lit(f"does not match the regex {field.regex}"))
            reasons = pl.select(reason.otherwise(reasons)).to_series()
        text = _without(neat(found), missing)
    if field.case and field.type in ("string", "url"):
        text = text.str.to_lowercase() if field.case == "lower" else text.str.to_uppercase()
    return Parsed(text, reasons)


def _rewritten(raw: pl.Series, function: Function) -> tuple[pl.Series, pl.Series]:
    rewrite = function.load()

    def one(text: str | None) -> tuple[str | None, str | None]:
        try:
            value = None if text is None else rewrite(text)
        except ValueError as error:
            return None, redact(f"was refused by {function}: {error}")
        except Exception as error:
            raise function.failure(error) from None
        return None if value is None else str(value), None

    values, reasons = pl.DataFrame(list(map(one, raw)), {raw.name: pl.String, "reason": pl.String}, orient="row")
    return values, reasons


def _without(text: pl.Series, missing: list[str]) -> pl.Series:
    return kept(text, ~text.is_in(missing)) if missing else text


def _first_group(text: pl.Series, pattern: str) -> pl.Series:
    """Or the whole match, if the pattern has no group."""
    has_group = len(text.clear().str.extract_groups(f"(){pattern}").struct.fields) > 1
    return text.str.extract(pattern, int(has_group))
