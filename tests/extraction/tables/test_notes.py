import pytest

from seed_assets.extraction.page import Skipped
from tests.support.tables import read

TYPED = "city,day,amount\nOslo,2024-03-25,1\nNew York,2024-04-02,2\n"
WORDS = "name,city,job\nAl,Oslo,cook\nBo Li,Rome,vet\n"
PAIRS = "id,city\n1,Oslo\n2,Rome\n"
every_table = pytest.mark.parametrize("table", [TYPED, WORDS, PAIRS], ids=["typed", "words", "pairs"])


@every_table
@pytest.mark.parametrize(
    "notes",
    [
        "Source: a survey",
        "Source: a survey, 2024, page 3, table 1\n",
        "Source:,a survey\n",
        "\nNotes\n1. Provisional\n2. Rounded\n",
        ",,\nFigures are provisional.,,\n,,\n",
        "\nPrepared by the finance team\n",
        "All figures were rounded to the nearest whole number.\n",
        "\nFigures are provisional, and may change, or not, later\n",
        "* estimated\n",
        "注：数据为初步核算数。\n数据来源：统计局\n",
        "Generated on 2024-05-01 08:00\n",
        "\n(2 rows)\n",
        "\nSource: a survey\n2024-05-01\n",
    ],
)
def test_notes_below_a_table_are_skipped_and_listed(table, notes):
    found = read(table + notes)
    assert found.rows == read(table).rows
    assert len([line for line in found.skipped if line.text]) == len([n for n in notes.splitlines() if n.strip(",")])


@every_table
@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize(
    "last", ["Lima,", "Rio de Janeiro,", "St. Paul", "Acme Inc.,", "Total,", "Grand total,3", "3,"]
)
def test_a_last_row_with_little_in_it_is_a_record(table, gap, last):
    if table is PAIRS and last.startswith("Rio"):
        last = "unknown,"
    assert len(read(f"{table}{gap}{last}\nSource: a survey\n").rows) == 3
    assert len(read(f"{table}{gap}{last}\n").rows) == 3


@pytest.mark.parametrize(
    "text",
    [
        "task,hours\nPaint,1\nNote: buy milk,2\n",
        "task,owner\nPaint,Al\nNote: buy milk,Bo\n",
        "colour,name\nred,Al\n#00ff00,\n",
        "kind,count\nSink,1\nSource,2\n",
        "remark,score\nIt came late.,1\nIt was not what I had ordered.,\n",
        "name,city\nAl,Oslo\nUniversity of the West of England,\n",
        "line\nfirst\nNote: the second one is a good deal longer.\n",
        "name, city\nAl Ray, Oslo\nJo Ann van der Berg, Rio de Janeiro\n",
        "id,remark\n1,fine\n,This one has no number but it is a record.\n",
    ],
)
def test_a_record_that_reads_like_a_note_stays(text):
    table = read(text)
    assert (len(table.rows), table.skipped) == (2, [])


def test_a_heading_between_records_is_a_record():
    assert read("city,n\nNorthern Europe:,\nOslo,1\nNote: moved\nRome,2\n").frame.height == 4


def test_empty_rows_get_one_entry():
    table = read('a,b\n1,2\n\n,\n  , \n"",""\n3,4\n' + ",\n" * 2000)
    assert table.rows == [("1", "2"), ("3", "4")]
    assert table.skipped == [Skipped("line 3", "", "the first of 2004 empty rows")]


def test_files_that_were_joined_end_to_end_read_as_one():
    table = read(f"Sales\n{PAIRS}# second part, from Bo\nSales\n\ufeff{PAIRS}")
    assert table.rows == read(PAIRS).rows * 2
    assert [(line.place, line.reason) for line in table.skipped[1:]] == [
        ("line 5", "a comment"),
        ("line 6", "a repeated title"),
        ("line 7", "a repeated header"),
    ]


def test_a_record_that_equals_a_title_stays():
    assert read("Oslo\ncity,n\nOslo,\nRome,2\n").rows == [("Oslo", None), ("Rome", "2")]
