import pytest

from seed_assets.errors import SourceError
from seed_assets.extraction.page import Skipped
from tests.support.tables import read

TABLE = "city,day,amount\nOslo,2024-03-25,1\nRome,2024-04-02,2\n"
WORDS = "name,city,job\nAl,Oslo,cook\nBo,Rome,vet\n"
PAIRS = "city,amount\nOslo,1\nRome,2\n"
PREAMBLES = [
    "Sales\n",
    "Sales by city,,\n,,\n",
    "\n\nSales\nin euros\n\n",
    ",Sales by city,\n",
    "# exported 2024-05-01, by Al, in full\n# version 2\n",
    "Region:,North\nUnit:,euros\n",
    "Sales by city, 2024\n",
    "Sales by city, north and south, in euros\n\n",
    "Report,Sales\nDate,2024-05-01\n\n",
    "Created,2024-05-01\n\n",
    "# a comment\n" * 300,
]


@pytest.mark.parametrize("table", [TABLE, WORDS, PAIRS], ids=["typed", "words", "pairs"])
@pytest.mark.parametrize("preamble", PREAMBLES, ids=lambda text: text[:20])
def test_lines_above_the_header_are_skipped_and_listed(preamble, table):
    found, clean = read(preamble + table), read(table)
    assert (found.names, found.rows) == (clean.names, clean.rows)
    assert len(found.skipped) == len([line for line in preamble.splitlines() if line.strip(",")])


def test_a_skipped_line_has_its_place_text_and_reason():
    assert read('sep=,\n"Two\nlines"\n\nSales\n' + PAIRS).skipped == [
        Skipped("line 1", "sep=,", "names the separator"),
        Skipped("line 2", "Two\nlines", "above the header"),
        Skipped("line 5", "Sales", "above the header"),
    ]


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        ("country,2022,2023\nPeru,1,2\nChad,3,4\n", ["country", "2022", "2023"], 2),
        ("country,2022,2023\nPeru,2001,1999\nChad,1987,2040\n", ["country", "2022", "2023"], 2),
        ("Output\n,2022\nPeru,1\nChad,3\n", ["column_1", "2022"], 2),
        ("2022,2023\n1,2\n3,4\n", ["2022", "2023"], 2),
        ("place,2024-01-01,2024-01-02\nOslo,1,2\n", ["place", "2024_01_01", "2024_01_02"], 1),
        ("hour,0,1,2,3\nMon,5.5,3.1,9.2,1.5\nTue,1.5,2.5,3.5,0.5\n", ["hour", "0", "1", "2", "3"], 2),
        (",a,b\n0,x,y\n1,p,q\n", ["column_1", "a", "b"], 2),
        ("#,name\n1,Al\n2,Bo\n", ["column_1", "name"], 2),
        ("# by hand\n# x,y\n1,2\n3,4\n", ["x", "y"], 2),
        ("# of cars,owner\n1,Al\n", ["of_cars", "owner"], 1),
        ("Source,Target\na,b\nc,d\n", ["source", "target"], 2),
        ("Name:,Age:\nAl,old\nBo,young\n", ["name", "age"], 2),
        ("a,a,,b\nx,y,z,w\np,q,r,s\n", ["a", "a_2", "column_3", "b"], 2),
        ("name,,age\nAl,x,unsure\nBo,y,3\nCy,z,4\n", ["name", "column_2", "age"], 3),
        ("name,score\n\nAl,absent\nBo,3\nCy,4\n", ["name", "score"], 3),
        ("name, city\nAl,Oslo\nBo,Rome\n", ["name", "city"], 2),
        ("a,b,c,d,e\nx\ny,z\n,,,,w\np,q,r,s,t\n", ["a", "b", "c", "d", "e"], 4),
        ("a,b,c\nx,,\ny,,\n", ["a", "b", "c"], 2),
        ("a,b,\n1,2,\n3,4,checked\n", ["a", "b", "column_3"], 2),
        ("a,b,\nx,y,\n\np,q,checked\nr,s,\n", ["a", "b", "column_3"], 3),
        ("a,2023\nx,1\n\ny,absent\nz,3\nw,4\n", ["a", "2023"], 4),
        ("word,2023\nx,good\n\ny,bad\nz,fair\n", ["word", "2023"], 3),
        ("List of our staff\n\nname\nAl\nBo\n", ["name"], 2),
        ("full name\n\nAl Ray\nBo Li\n", ["full_name"], 2),
        ("name\n\nAl\nBo\n", ["name"], 2),
        ("Staff list\nname,city\nAl,Oslo\n", ["name", "city"], 1),
    ],
)
def test_an_unusual_header_is_found_and_costs_no_record(text, names, count):
    table = read(text)
    assert (table.names, len(table.rows)) == (names, count)


@pytest.mark.parametrize(
    "header",
    [
        "city,temp,,rain,\n,min,max,days,total\n",
        ",temp,,rain,\ncity,min,max,days,total\n",
        "city,temp,temp,rain,rain\ncity,min,max,days,total\n",
        "Weather\n\ncity,temp,,rain\n,min,max,days,total\n",
    ],
)
def test_merged_header_cells_give_joined_names(header):
    text = header + "Oslo,1,2,3,4\nRome,5,6,7,8\n"
    assert read(text).names == ["city", "temp_min", "temp_max", "rain_days", "rain_total"]
    assert read(text, "city", "temp_max", "total").rows == [("Oslo", "2", "4"), ("Rome", "6", "8")]


def test_one_merged_cell_over_the_columns_is_part_of_their_names():
    table = read(",sales,\ncity,2023,2024\nOslo,1,2\nRome,3,4\n", {"name": "n", "selector": "2024"})
    assert table.rows == [("2",), ("4",)]


READINGS = "Oslo,2024-01-01,3,4.5\nRome,2024-01-02,5,6.5\n"


@pytest.mark.parametrize("options", [{}, {"header_row": 1}])
@pytest.mark.parametrize(
    "units",
    [
        ",,°C,(mm)",
        ",,-,$",
        "-,yyyy-mm-dd,m/s,mg/m3",
        "Unit,,persons,1000 t",
        ",,head of cattle,bushels",
        ",,(indoors),",
        "WMO name,,degC,hPa",
        "text,date,int,float",
        "----,---,----,----",
    ],
)
def test_a_row_of_units_is_skipped_and_listed(units, options):
    head = f"city,day,temp,rain\n{units}\n"
    table = read((head + READINGS) * 2, **options)
    assert (table.names, table.rows) == (["city", "day", "temp", "rain"], read(READINGS * 2, header_row=0).rows)
    assert table.places == ["line 2", "line 5", "line 6"]


@pytest.mark.parametrize("options", [{}, {"header_row": 1}])
@pytest.mark.parametrize("first", [",,°C,mm", "text,date,int,float"])
def test_a_first_record_that_looks_like_units_can_be_kept(first, options):
    table = read(f"city,day,temp,rain\n{first}\n{READINGS}", units="keep", **options)
    assert (table.names, len(table.rows), table.rows[0][-1]) == (
        ["city", "day", "temp", "rain"],
        3,
        first.split(",")[-1],
    )


def test_units_stay_in_the_names_where_they_tell_columns_apart_or_a_field_names_them():
    assert read("city,day,temp,temp\n,,°C,°F\n" + READINGS).names == ["city", "day", "temp_c", "temp_f"]
    assert read("city,day,temp,rain\n,,°C,mm\n" + READINGS, "temp_c", "rain").rows == [("3", "4.5"), ("5", "6.5")]


@pytest.mark.parametrize(
    "first",
    [
        "Lima,soon,broken,broken",
        "Lima,,(closed),",
        ",2024-01-01,m,",
        ",,n/a,-",
        "North,,,",
        "Lima,,[c],[x]",
        "Lima,,K,N",
        "Lima,,US$5,US$3",
        ",,pending,",
        "name,,text,",
    ],
)
def test_a_first_record_with_words_for_values_is_no_row_of_units(first):
    assert len(read(f"city,day,temp,rain\n{first}\n{READINGS}").rows) == 3


@pytest.mark.parametrize("text", ["Oslo,1.5\nRome,2.5\n", "1,2,3\n4,5,6\n", "Al,1990\nBo,1985\n", "5\n6\n"])
def test_a_first_row_that_looks_like_a_record_is_not_lost_as_a_header(text):
    with pytest.raises(SourceError, match=r"line 1 may be a record.*header_row: 0"):
        read(text)
    assert len(read(text, header_row=0).rows) == 2
    assert len(read(text, header_row=1).rows) == 1


def test_fields_that_name_positions_need_no_header():
    assert read("Oslo,1\nRome,2\n", {"name": "n", "selector": "column_2"}).rows == [("1",), ("2",)]


def test_positions_in_a_table_of_words_need_header_row():
    with pytest.raises(SourceError, match="header_row: 0"):
        read("Al,Oslo\nBo,Rome\n", {"name": "city", "selector": "column_2"})


def test_a_field_may_name_a_position_under_a_header():
    assert read(",2024\nOslo,1\nRome,2\n", {"name": "city", "selector": "column_1"}).rows == [("Oslo",), ("Rome",)]


def test_declared_fields_say_where_the_header_is():
    text = "lat,lon,height\n59.9,10.7,23\n\ntime,temp\n2024-01-01,3\n2024-01-02,4\n"
    assert read(text, "time", "temp").rows == [("2024-01-01", "3"), ("2024-01-02", "4")]
    assert read(text).names == ["time", "temp"]
    assert read("Staff\nname\nAl\n", "name").rows == [("Al",)]
    assert read("Owner,Al\nname,city\nBo,Rome\n", "name", "city").rows == [("Bo", "Rome")]


@pytest.mark.parametrize("text", ["item,cost\nnail,2\nTotal,1\n", "item,kind\nnail,iron\npin,total\nrod,wood\n"])
def test_a_record_that_spells_a_fields_name_is_no_header(text):
    table = read(text, "total")
    assert (table.chunks[0].present, table.skipped) == (frozenset(), [])


def test_header_row_counts_lines_as_an_editor_does():
    assert read("a;b;c\n\nx,y\n1,2\n", header_row=3).rows == [("1", "2")]
    with pytest.raises(SourceError, match="line 9 is empty or not there"):
        read(TABLE, header_row=9)


@pytest.mark.parametrize("text", ["a,b\n", "a,b", "Sales\n\na,b\n,\n", "a,b\n\nSource: a survey\n"])
def test_a_header_alone_gives_no_records(text):
    assert read(text).chunks == read(text, "a").chunks == []


def test_a_line_of_text_is_no_empty_table():
    with pytest.raises(SourceError, match='no column for field "city" in: Try again later'):
        read("Try again later\n", "city")
