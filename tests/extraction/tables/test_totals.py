import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seed_assets.errors import SourceError
from seed_assets.extraction.page import Skipped
from seed_assets.extraction.tables import delimited
from tests.support.tables import read, workbook

SALES = "city,day,units,price\nOslo,2024-03-25,120,1.25\nRome,2024-04-02,7,20.5\nLima,2024-04-03,3,-2\n"
FIRMS = "firm,sales\nShell,380\nBP,250\nEni,130\n"
RANKED = "rank,firm,land,sales\n1,Shell,UK,380\n2,BP,UK,250\n"


@pytest.mark.parametrize(
    ("table", "ending"),
    [
        (SALES, "Total,,130,19.75"),
        (SALES, "\nTOTAL:,,130,\n\nSource: a survey\n"),
        (SALES, ",Grand total,130,19.75\n"),
        (SALES, "Total (3 cities),-,130,6.58\n"),
        (SALES, "Total,all days,130,19.75\n"),
        (SALES, "Total,,900,80\n"),
        (SALES, ",,130,19.75\n"),
        (SALES, ",,-----,-----\n合计,,130,19.75\n"),
        (SALES, "Sum,,130,19.75\nAverage,,43.3,6.58\nMax,,120,20.5\n"),
        (SALES, "Total,130"),
        (FIRMS, "Total,760\n"),
        (FIRMS, "All firms,761\n"),
        (FIRMS, "Mean,253.3\n"),
        (FIRMS, "Grand total,2000\n"),
        (RANKED, "Total,,,1\n"),
        (RANKED, "Total 2 firms,,,\n"),
        ("Ort;Betrag\nUlm;1.200,50 €\nHof;(0,25 €)\nAue;n/a\n", "Summe;1.200,25 €\n"),
        ('city,cost\nOslo,"$1,200"\nRome,$34\n', 'Total,"$1,234"\n'),
    ],
)
def test_a_closing_total_is_skipped_and_listed(table, ending):
    found = read(table + ending)
    assert found.rows == read(table).rows
    assert len([line for line in found.skipped if line.text]) == len(list(filter(None, ending.splitlines())))


@pytest.mark.parametrize(
    ("table", "last"),
    [
        (FIRMS, "Total,210"),
        (FIRMS, "Total,400"),
        (FIRMS, "Total,"),
        (FIRMS, "Total Energies,9000"),
        (FIRMS, "Max,380"),
        (FIRMS, ",12"),
        (RANKED, "3,Total,FR,9000"),
        (RANKED, "3,Total,,210"),
        ("firm,rank,sales\nShell,1,380\nBP,2,250\n", "Total,3,210"),
        ("firm,land,debt\nShell,UK,0\nBP,UK,0\n", "Total,FR,0"),
        ("year,sex,n\n2023,F,1\n2023,M,2\n2023,Total,3\n2024,F,4\n2024,M,5\n", "2024,Total,9"),
        ("sex,year,n\nF,2023,1\nM,2023,2\nTotal,2023,3\nF,2024,4\nM,2024,5\n", "Total,2024,9"),
        ("firm,wells\nShell,2\nBP,3\nTotal,5\n", "Eni,4"),
        ("size,price\n1,5\n2,7\n", "Max,9"),
        ("year,sex,n\n2023,F,100\n2023,M,200\n", "2023,Total,300"),
        ("sex,year,n\nF,2023,100\nM,2023,200\nTotal,2023,300\nF,2024,400\nM,2024,500\n", "Total,2024,900"),
        ("firm,land,wells\nShell,UK,2\nEni,IT,3\n", "Total,FR,5"),
        ("club,cups\nAjax,2\nRoma,3\n", "All Saints,5"),
        ("film,minutes\nUp,96\nJaws,124\nTotal Recall,220\n", "Heat,170"),
        ("code,n\n100,5\n200,6\n", "SUM-A,7"),
        ("name,height\nAnn,160\nBob,170\nCy,180\n", "Max,170"),
        ("grade,n\nGood,10\nPoor,20\nBad,30\n", "Average,20"),
        ("word,meaning\nsum,result\n", "Total,whole"),
    ],
)
def test_a_record_that_is_called_total_stays(table, last):
    found = read(f"{table}{last}\n")
    assert (len(found.rows), found.skipped) == (table.count("\n"), [])


@pytest.mark.parametrize(("table", "last"), [(FIRMS, "Total,2000"), (FIRMS, "Total,750"), (SALES, "Total,,5,1")])
def test_a_total_that_does_not_add_up_is_an_error_until_totals_settles_it(table, last):
    with pytest.raises(SourceError, match=r"line 5 may be a record, or a total.*totals: keep.*totals: skip"):
        read(table + last)
    assert (len(read(table + last, totals="keep").rows), len(read(table + last, totals="skip").rows)) == (4, 3)


def test_a_total_may_open_the_table():
    table = read("firm,sales\nTotal,760\nShell,380\nBP,250\nEni,130\n")
    assert (table.rows, table.skipped) == (read(FIRMS).rows, [Skipped("line 2", "Total, 760", "a total")])


def test_a_workbooks_total_is_skipped():
    body = workbook(Data=[["city", "share"], ["Oslo", 0.1], ["Rome", 1e-7], ["Total", 0.1 + 1e-7]])
    assert read(body, kind="xlsx").places == ['sheet "Data", row 4']


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(-999, 9999), min_size=1, max_size=6), min_size=2, max_size=4), st.booleans())
def test_totals_of_parts_and_of_the_whole_go_wherever_a_large_file_is_cut(groups, has_parts):
    plain = lines = "region,city,n\n"
    for number, group in enumerate(groups):
        rows = "".join(f"Region {number},Some city,{n / 100}\n" for n in group)
        plain, lines = plain + rows, lines + rows + f"Region {number} total,,{sum(group) / 100}\n" * has_parts
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "PIECE_BYTES", 100)
        assert read(f"{lines}Total,,{sum(map(sum, groups)) / 100}\n").rows == read(plain).rows
