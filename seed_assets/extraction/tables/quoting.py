"""Rewriting loosely quoted CSV as the strict CSV that polars reads."""

import re
from functools import cache

import polars as pl

# Repeated groups are atomic as well as possessive: before Python 3.11.5 the latter alone can end in the wrong place.
_INSIDE = rb'[^"]*+(?>""[^"]*+)*+'
_QUOTED = re.compile(rb'"' + _INSIDE + rb'"')
_LONE_CR = re.compile(rb"\r(?!\n)")
_INNER_OPENING = re.compile(rb'[^"]*[\s(\[:\\]"')


class UnclosedQuoteError(Exception):
    def __init__(self, before: bytes) -> None:
        self.before = before  # the text that precedes the quote


def split_strict(data: bytes, separator: bytes, final: bool) -> tuple[bytes, bytes]:
    """The whole rows at the start of `data`, made strict, and the rest, which needs more of the file.

    In strict text quotes stand only round whole cells or doubled inside them, and rows end in LF or CRLF.
    """
    end = len(data) if final else max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
    sound, loose = _patterns(separator)
    parts, at, may_be_alike = [], 0, True
    while (stop := sound.match(data, at, end).end()) < end:  # type: ignore[union-attr]
        if may_be_alike:
            may_be_alike, cut = False, end if final else _last_row_start(data[:end])
            if cut > stop and sound.fullmatch(rows := _mended_alike(data[:cut], separator)):
                parts, at = [rows], cut
                continue
        start = (
            max(at - 1, data.rfind(separator, at, stop), data.rfind(b"\n", at, stop), data.rfind(b"\r", at, stop)) + 1
        )
        parts.append(data[at:start])
        closed = _QUOTED.match(data, stop, end) is not None
        opens = not data[start:stop].strip(b" \t")
        if opens and not closed and not final:
            before = _with_line_feeds(b"".join(parts))
            cut = _last_row_start(before)
            return before[:cut], before[cut:] + data[start:]
        if not (cell := loose.match(data, start, end)):
            raise UnclosedQuoteError(_with_line_feeds(b"".join(parts)))
        parts.append(_strict_cell(cell))
        at = cell.end()
    parts.append(data[at:end])
    return _with_line_feeds(b"".join(parts)), data[end:]


def count_cells(strict: bytes, separator: bytes) -> list[int]:
    """For each row of strict text."""
    outside = b'"'.join(strict.split(b'"')[::2])
    return [line.count(separator) + 1 for line in outside.removesuffix(b"\n").split(b"\n")]


def halve(strict: bytes) -> tuple[bytes, bytes]:
    cut = _last_row_start(strict[: len(strict) // 2])
    return strict[:cut], strict[cut:]


@cache
def _patterns(separator: bytes) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    ends = re.escape(separator) + rb"\r\n"
    pad = rb"[%s]*+" % b" \t".replace(separator, b"")
    # A separator followed by a quote opens the next cell, so a repair that ran over it would shift the row.
    plain = rb'[^"%s]++|%s(?!%s")' % (ends, re.escape(separator), pad)
    on_line, unquoted = rb'(?>%s|")' % plain, rb"(?>(?:%s)*)" % plain
    # Neighbouring quoted cells are taken in one step, which halves the time; the bound keeps a retry cheap.
    run = rb'[^"]*+(?>"[%s]*+"[^"]*+){0,64}' % ends
    sound = rb'(?>[^"]*+(?<![^%s])"%s"(?![^%s]))*+[^"]*+' % (ends, run, ends)
    loose = (
        rb'%s=?(?P<padded>"%s")%s' % (pad, _INSIDE, pad),
        rb'(?!%s")[^%s]*+' % (pad, ends),  # 5" nail
        rb'%s"%s"[^"%s]++' % (pad, unquoted, ends),  # "Big" Joe
        rb'%s"(?P<paired>%s(?:"%s"%s)+?)"' % (pad, unquoted, unquoted, unquoted),  # "the "big", old one"
        rb'%s"(?P<unpaired>%s*?)(?<!\\)"' % (pad, on_line),  # "5" nail"
        rb'%s(?>"[^"%s]*+"[^"%s]*+)++' % (pad, ends, ends),  # "this" or "that" one
    )
    return re.compile(sound), re.compile(rb"(?:%s)(?![^%s])" % (b"|".join(loose), ends))


def _mended_alike(rows: bytes, separator: bytes) -> bytes:
    """Mends what a program did in every row, which is far too slow cell by cell. The result may not be strict."""
    text = pl.Series([rows]).cast(pl.String)
    ends = rf"\x{ord(separator):02x}\r\n"
    pad, lead = rf"[ \t&&[^{ends}]]", rf"[=&&[^{ends}]]"
    if not text.str.contains(rf'(?:^|[{ends}]){pad}*{lead}?"').item():  # 5" nail
        text = text.str.replace_all('"', '""', literal=True).str.replace_all(rf'[^{ends}]*"[^{ends}]*', '"$0"')
    elif not text.str.contains(rf'"(?:{pad}|{lead})+"').item():  # "a", "b"; but "a" "b" must not become one cell
        text = text.str.replace_all(rf'{pad}*{lead}?("[^"]*"){pad}*', "$1")
    return bytes(text.cast(pl.Binary).item())


def _strict_cell(cell: re.Match[bytes]) -> bytes:
    if cell["padded"]:
        return cell["padded"]
    inside = cell["paired"] or cell["unpaired"]
    is_wrapped = inside and (inside.count(b'"') % 2 or inside.startswith(b'"') or _INNER_OPENING.match(inside))
    text = inside.replace(b'\\"', b'"') if is_wrapped else cell[0]
    return b'"' + text.replace(b'"', b'""') + b'"'


def _with_line_feeds(strict: bytes) -> bytes:
    if b"\r" not in strict or not _LONE_CR.search(strict):
        return strict
    parts = strict.split(b'"')
    parts[::2] = b'"'.join(parts[::2]).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b'"')
    return b'"'.join(parts)


def _last_row_start(strict: bytes) -> int:
    cut, quotes = len(strict), strict.count(b'"')
    while (found := strict.rfind(b"\n", 0, cut)) >= 0:
        cut, quotes = found, quotes - strict.count(b'"', found, cut)
        if quotes % 2 == 0:
            return cut + 1
    return 0
