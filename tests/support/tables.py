"""Reading a table as the product does, and writing workbooks to read."""

import io
from dataclasses import dataclass

import polars as pl
import xlsxwriter

from seed_assets.config.rule import ParseRule
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.extraction.page import Document
from seed_assets.extraction.tables.opening import open_table


@dataclass
class Table:
    chunks: list
    skipped: list
    columns: list

    @property
    def frame(self):
        return pl.concat([chunk.frame for chunk in self.chunks] or [pl.DataFrame()], how="diagonal")

    @property
    def names(self):
        return [name for name in self.frame.columns if not name.startswith("_")]

    @property
    def rows(self):
        return self.frame.select(self.names).rows()

    @property
    def places(self):
        return [line.place for line in self.skipped]


def rule_of(*fields, **options):
    return ParseRule(fields=[{"name": field} if isinstance(field, str) else field for field in fields], **options)


def read(body, *fields, kind="csv", limits=None, encoding=None, **options):
    rule = rule_of(*fields, **options)
    source = Source(task_id="table", source_type="file", url="table", parse_rule=rule, source_encoding=encoding)
    document = Document("in/table", body.encode() if isinstance(body, str) else body, fetched_at=86_400)
    page = open_table(document, kind, source, rule, limits or Limits())
    return Table(list(page.chunks()), page.skipped, page.columns)


def workbook(**sheets):
    """Each sheet is a list of rows, or a function that fills it."""
    body = io.BytesIO()
    with xlsxwriter.Workbook(body, {"in_memory": True}) as book:
        for name, content in sheets.items():
            sheet = book.add_worksheet(name)
            if callable(content):
                content(book, sheet)
            else:
                for number, row in enumerate(content):
                    sheet.write_row(number, 0, row)
    return body.getvalue()
