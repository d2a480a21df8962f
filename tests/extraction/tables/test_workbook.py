import io
import zipfile
from datetime import date, datetime, time

import pytest

from seed_assets.config.settings import Limits
from seed_assets.errors import SourceError
from tests.support.tables import read, workbook

SALES = [["city", "amount"], ["Oslo", 1], ["Rome", 2]]
STAFF = [["name", "age"], ["Al", 30]]


def read_book(*fields, options=None, **sheets):
    return read(workbook(**sheets), *fields, kind="xlsx", **options or {})


def test_values_are_exact_text_and_numbers_are_marked():
    values = [1, 1.25, 0.1234567890123, 1e-12, 123456789012345, "007", "1.234", "NULL", True, "2024-01-02 00:00:00"]
    table = read_book(Data=[["id", "v"], *enumerate(values)])
    texts = ["1", "1.25", "0.1234567890123", "1e-12", "123456789012345", "007", "1.234", "NULL", "true", values[-1]]
    assert table.frame["v"].to_list() == texts
    assert table.frame["_number_v"].to_list()[1:8] == [True] * 4 + [False] * 3


def test_dates_times_and_errors_are_written_out():
    def fill(book, sheet):
        sheet.write_row(1, 1, ["day", "at", "time", "took", "ratio"])
        rows = [
            (date(2024, 3, 4), datetime.fromisoformat("2024-03-04 05:06:07.5"), time(8, 30), 1.5, "#DIV/0!"),
            (date(2024, 3, 5), date(2024, 3, 5), time(0, 0), 0.25, 3),
        ]
        for number, (*moments, ratio) in enumerate(rows, 2):
            for at, pattern in enumerate(["dd/mm/yy", "dd/mm/yy hh:mm", "hh:mm", "[h]:mm"]):
                sheet.write(number, at + 1, moments[at], book.add_format({"num_format": pattern}))
            sheet.write_formula(number, 5, "=A1/A2", None, ratio)

    assert read_book(Data=fill).rows == [
        ("2024-03-04", "2024-03-04T05:06:07.500", "08:30:00", "36:00:00", "#DIV/0!"),
        ("2024-03-05", "2024-03-05T00:00:00", "00:00:00", "06:00:00", "3"),
    ]


@pytest.mark.parametrize(("system", "day"), [(b"", "2024-03-25"), (b'date1904="1" ', "2028-03-26")])
def test_a_date_field_reads_a_number_that_has_lost_its_format_as_the_workbook_would(system, day):
    saved = io.BytesIO()
    body = workbook(Data=[["id", "day"], *enumerate([45376, 45376.75, "45376", 2024, 20240325])])
    with zipfile.ZipFile(io.BytesIO(body)) as old, zipfile.ZipFile(saved, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<workbookPr ", b"<workbookPr " + system))
    table = read(saved.getvalue(), {"name": "day", "type": "datetime"}, {"name": "n", "selector": "day"}, kind="xlsx")
    assert table.frame["day"].to_list() == [day, f"{day}T18:00:00", "45376", "2024", "20240325"]
    assert table.frame["n"][0] == "45376"


def test_titles_notes_and_merged_cells_are_understood():
    def fill(_, sheet):
        sheet.merge_range("A2:C2", "Weather")
        sheet.merge_range("A3:A4", "city")
        sheet.merge_range("B3:C3", "temp")
        sheet.merge_range("A5:A6", "Oslo")
        for number, row in enumerate([["min", "max"], [1, 2], [3, 4]], 3):
            sheet.write_row(number, 1, row)
        sheet.write("A7", "Source: a survey")

    table = read_book(Data=fill)
    assert (table.names, table.rows) == (["city", "temp_min", "temp_max"], [("Oslo", "1", "2"), ("Oslo", "3", "4")])
    assert table.places == ['sheet "Data", row 2', 'sheet "Data", row 7']


def test_the_fields_choose_the_sheet_and_the_others_are_listed():
    table = read_book("name", "age", Sales=SALES, Empty=[], Staff=STAFF)
    assert (table.rows, table.places) == ([("Al", "30")], ['sheet "Sales"'])


def test_a_sheet_of_prose_or_a_hidden_one_is_passed_over():
    def hidden(_, sheet):
        sheet.write_row(0, 0, STAFF[0])
        sheet.write_row(1, 0, STAFF[1])
        sheet.hide()

    table = read_book(About=[["Our sales"], ["Ask Al"]], Sales=SALES, Lookup=hidden)
    assert (table.names, table.places) == (["city", "amount"], ['sheet "About"', 'sheet "Lookup"'])


@pytest.mark.parametrize("fields", [(), ("city",)])
def test_several_tables_need_a_sheet(fields):
    with pytest.raises(SourceError, match=r'"Jan", "Feb".*set sheet'):
        read_book(*fields, Jan=SALES, Feb=SALES[:2])
    counts = [len(read_book(*fields, options={"sheet": s}, Jan=SALES, Feb=SALES[:2]).rows) for s in ("feb", "1", "*")]
    assert counts == [1, 2, 3]


def test_an_unknown_sheet_is_refused_with_the_known_ones():
    with pytest.raises(SourceError, match='no "Mar"; the workbook has "Jan"'):
        read_book(options={"sheet": "Mar"}, Jan=SALES)


def test_an_open_document_spreadsheet_is_read():
    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        return f'<table:table-cell office:value-type="{kind}"><text:p>{value}</text:p></table:table-cell>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in SALES)
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>'
        )
    assert read(body.getvalue(), kind="xlsx").rows == [("Oslo", "1"), ("Rome", "2")]


def test_a_workbook_past_a_limit_is_refused_before_it_is_read():
    with pytest.raises(SourceError, match=r"limits\.file_bytes"):
        read(workbook(Sales=SALES), kind="xlsx", limits=Limits(file_bytes=1000))
    with zipfile.ZipFile(body := io.BytesIO(workbook(Sales=SALES)), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 33 * 2**20)
    with pytest.raises(SourceError, match="limit of 200 times"):
        read(body.getvalue(), kind="xlsx")


def test_a_stray_cell_in_the_far_corner_is_refused():
    def fill(_, sheet):
        sheet.write("A1", "city")
        sheet.write("XFD100000", "x")

    with pytest.raises(SourceError, match="100,000 rows and 16,384 columns"):
        read_book(Data=fill)


@pytest.mark.parametrize("body", [workbook(Sales=SALES)[:-200], b"\xd0\xcf\x11\xe0" + bytes(600)], ids=["xlsx", "xls"])
def test_a_damaged_workbook_is_refused(body):
    with pytest.raises(SourceError, match="cut off, damaged"):
        read(body, kind="xlsx")
