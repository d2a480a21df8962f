"""Opening an XLSX, XLS or ODS workbook, and choosing its sheet."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl

from seed_assets.config.rule import ParseRule
from seed_assets.config.settings import Limits
from seed_assets.errors import SourceError
from seed_assets.extraction.names import comparable
from seed_assets.extraction.page import Document, Skipped
from seed_assets.extraction.tables.block import Block
from seed_assets.extraction.tables.columns import count_found, takes_days
from seed_assets.extraction.tables.header import find_header
from seed_assets.extraction.tables.sheet import as_block, exact_block, load, with_days
from seed_assets.extraction.tables.workbook_zip import SheetFacts, refuse_bomb, sheet_facts

_DAMAGE = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, ParseError, EOFError, RuntimeError)


def read_workbook(document: Document, rule: ParseRule, limits: Limits, skipped: list[Skipped]) -> Iterator[Block]:
    """A block for each sheet that is to be read."""
    # As bytes, since fastexcel takes the format of a path from its name.
    body = document.body if isinstance(document.body, bytes) else document.body.read_bytes()
    try:
        facts = {}
        if body.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(body)) as archive:
                refuse_bomb(archive, limits)
                facts = sheet_facts(archive)
        book = fastexcel.read_excel(body)
        texts = {name: load(book, name, "string") for name in _named(book.sheet_names, rule.sheet)}
        texts = {name: frame for name, frame in texts.items() if not frame.is_empty()}
        if not texts:
            raise SourceError(f'sheet "{rule.sheet}" is empty' if rule.sheet else "every sheet is empty")
        chosen = list(texts) if rule.sheet or len(texts) == 1 else [_choose(book, texts, rule)]
        for name, frame in texts.items():
            if name in chosen:
                known = facts.get(name, SheetFacts())
                block = exact_block(book, name, frame, known)
                yield (
                    with_days(block, known.day_zero) if known.day_zero and any(map(takes_days, rule.fields)) else block
                )
            else:
                reason = f'not read: the table is on sheet "{chosen[0]}"; sheet in parse_rule chooses another'
                skipped.append(Skipped(f'sheet "{name}"', f"{frame.height} rows", reason))
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise SourceError(f"the workbook cannot be read: it is cut off, damaged or has a password ({cause})") from None


def _named(names: list[str], sheet: str | None) -> list[str]:
    if sheet is None or sheet == "*":
        return names
    numbered = [name for number, name in enumerate(names, 1) if str(number) == sheet]
    found = [name for name in names if comparable(name) == comparable(sheet)] or numbered
    if not found:
        raise SourceError(f'sheet: there is no "{sheet}"; the workbook has {_listed(names)}')
    return [sheet] if sheet in found else found[:1]


def _choose(book: fastexcel.ExcelReader, texts: dict[str, pl.DataFrame], rule: ParseRule) -> str:
    """The one with most of the fields; failing that, the only one with a table, or the only one that is shown."""
    ranks = {name: _rank(as_block(frame, name), rule) for name, frame in texts.items()}
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        best = [name for name in best if book.load_sheet(name, n_rows=0).visible == "visible"] or best
    if len(best) > 1:
        raise SourceError(
            f"the sheets {_listed(best)} could each be the table; "
            'set sheet in parse_rule to one of them, or to "*" to read them all'
        )
    return best[0]


def _rank(block: Block, rule: ParseRule) -> tuple[int, bool, bool]:
    try:
        header = find_header(block, rule)
    except SourceError:
        return 0, True, True
    has_records = block.frame.height > header.end
    return count_found(header.headings, rule), has_records, has_records and sum(map(bool, header.headings)) > 1


def _listed(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
