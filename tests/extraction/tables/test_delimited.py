import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seed_assets.errors import SourceError
from seed_assets.extraction.tables import delimited, quoting
from tests.support.tables import read

CLEAN = "city,amount\nMünchen,1\nZürich,2\n"
ROWS = [("München", "1"), ("Zürich", "2")]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.rstrip(),
        CLEAN + "\x1a",
        f"```csv\n{CLEAN}```\n",
        "\ufeff" + CLEAN,
        "sep=:\n" + CLEAN.replace(",", ":"),
        "city,amount\r\nMünchen,1\rZürich,2\n",
        "city,amount\nMünchen,1,,\nZürich,2,\n",
        ",city,,amount\n,München,,1\n,Zürich,,2\n",
        '"city", "amount"\n"München" , "1"\n"Zürich",="2"\n',
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("latin-1"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    table = read(saved)
    assert (table.names, table.rows) == (["city", "amount"], ROWS)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("地区,名称\n北京市,中华人民共和国首都\n天津市,北方的港口城市\n", "gbk"),
        ("名前,説明\n元日,年のはじめを祝う\n", "cp932"),
    ],
)
def test_east_asian_encodings_need_no_option(text, encoding):
    assert read(text.encode(encoding)).rows == read(text).rows


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('5" nail', '5" nail'),
        ('5" by 3"', '5" by 3"'),
        ('"Big" Joe', '"Big" Joe'),
        ('"this" or "that"', '"this" or "that"'),
        ('"the "big", old one"', 'the "big", old one'),
        ('"5" nail"', '5" nail'),
        ('"say \\"hi\\""', 'say "hi"'),
        ('"two\r\nlines, ""quoted"""', 'two\r\nlines, "quoted"'),
        (' "a, b"', "a, b"),
        (" 007 ", " 007 "),
    ],
)
def test_loose_quotes_stay_in_their_cell(cell, value):
    assert read(f'id,item,size\n1,{cell},"x"\n2,{cell},y\n').rows == [("1", value, "x"), ("2", value, "y")]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", [("1,5", "2,5"), ("3,5", "4,5")]),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", [("1", "a;b;c"), ("2", "d;e;f")]),
        ("id,codes\n1,2|3\n4,5|6\n", [("1", "2|3"), ("4", "5|6")]),
        ("name;price, EUR\nnail;1,5\npin;2,5\n", [("nail", "1,5"), ("pin", "2,5")]),
        ("Sales, by city, 2024\nname\tn\nA, B\t1\n", [("A, B", "1")]),
        ("# a; b; c\n# d; e; f\n# g; h; i\nx,y\n1,2\n", [("1", "2")]),
        ('name;note\nAl;"a,b,c"\nBo;"d,e,f"\n', [("Al", "a,b,c"), ("Bo", "d,e,f")]),
        ("a, b\n1, x;y\n2, p;q\n", [("1", " x;y"), ("2", " p;q")]),
        ("tags\nx|y\n", [("x|y",)]),
        ("name\nAl\nBo\n", [("Al",), ("Bo",)]),
        ("amount\n1,5\n2,25\n", [("1,5",), ("2,25",)]),
        ("name\nAl\nSmith, Jo\nBo\n", [("Al",), ("Smith, Jo",), ("Bo",)]),
        ('name\n"Smith, Jo"\n"Doe, Al"\n', [("Smith, Jo",), ("Doe, Al",)]),
        ("tags\na;b\nc\nd\ne;f\ng\n", [("a;b",), ("c",), ("d",), ("e;f",), ("g",)]),
    ],
)
def test_punctuation_is_not_taken_for_the_separator(text, rows):
    assert read(text).rows == rows


@pytest.mark.parametrize(
    ("text", "field", "delimiter", "rows"),
    [
        ("a,b;c\nd,e;f\n", "c", ";", [("f",)]),
        ("name\nSmith, Jo\nDoe, Al\n", "name", "tab", [("Smith, Jo",), ("Doe, Al",)]),
    ],
)
def test_a_separator_with_two_readings_is_settled_by_the_fields_or_the_option(text, field, delimiter, rows):
    with pytest.raises(SourceError, match="delimiter"):
        read(text)
    assert read(text, field).rows == rows
    assert read(text, delimiter=delimiter).frame.select(field).rows() == rows


def test_only_commas_imply_a_decimal_point():
    marks = [read(text).chunks[0].decimal_mark for text in ("a,b\n1,2\n", "a;b\n1;2\n", "a\tb\n1\t2\n", "a\n1\n")]
    assert marks == [".", None, None, None]


def test_short_rows_are_filled_with_nulls():
    assert read("a,b,c\n1,2\n3\n4,5,6\n7,8").rows == [
        ("1", "2", None),
        ("3", None, None),
        ("4", "5", "6"),
        ("7", "8", None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n"x\ny",1\nSmith, Jo,2\nz,3\n', "line 4 has 3 cells, but the header has 2"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cells"),
        ("a,b\nx,y,z\np,q,r\n", "line 2 has 3 cells.*header_row"),
        ("a,b\nx,y\nk,l\np,q,r,s\n", "line 4 has 4 cells"),
        ("a,b,\n1,2,\n3,4,5,\n", "line 3 has 3 cells"),
        ('a,b\n1,2\n3,"four\n5,6\n', "line 3 opens a quote"),
        ('a,b\n1,"two\n3,"four"\n', "line 2 opens a quote"),
        ('a,b,c\n1,"two,"three"\n', "line 2 opens a quote"),
        ("a,b,c\n1,2,3\n4,5", "line 3 stops after 2 of 3 cells"),
        ("a,b,c\nx,2,3\nLond", "line 3 stops after 1 of 3 cells"),
        ("a,b\n1,2\nb,a\n3,4\n", "line 3 repeats the header with its columns in another order"),
        ("a,b\n" + "," * 30_000 + "\n", "line 2 has more than 20,000 cells"),
        (" \n", "empty"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_file_is_refused_with_its_line(text, message):
    with pytest.raises(SourceError, match=message):
        read(text)


def test_a_delimiter_of_several_bytes_is_refused():
    with pytest.raises(SourceError, match="an ASCII character"):
        read(CLEAN, delimiter="§")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_a_large_file_is_read_in_pieces(monkeypatch, tmp_path, encoding):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 1001)
    rows = [(str(n), "plain" if n < 200 else f'北京市是首都\r\n"{n}", 天津市是港口') for n in range(400)]
    text = io.StringIO()
    csv.writer(text).writerows([("id", "text"), *rows, ("Source: a survey",)])
    (tmp_path / "big.csv").write_bytes(text.getvalue().encode(encoding))
    table = read(tmp_path / "big.csv")
    assert len(table.chunks) > 5
    assert (table.rows, table.places) == (rows, ["line 602"])


def test_an_unclosed_quote_does_not_swallow_a_large_file(monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 100)
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 500)
    with pytest.raises(SourceError, match="line 3 is over"):
        read('a,b\n1,2\n3,"x\n' + "4,5\n" * 1000)


def test_three_hundred_columns_keep_their_order():
    names, values = [f"c{n}" for n in range(300)], tuple(map(str, range(300)))
    table = read("\n".join(map(",".join, [names, values, values])))
    assert (table.names, table.rows) == (names, [values, values])


WORDS = st.text("abcé北", min_size=1, max_size=5)
TEXTS = st.builds("{}{}".format, WORDS, st.text('xy 1,;|\t"\r\n', max_size=6))
NUMBERS = st.integers(-3000, 3000).map(str) | st.decimals(0, 99, places=2).map(str)


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from([TEXTS, NUMBERS]), min_size=2, max_size=5))
    rows = st.tuples(kinds[0], *(kind | st.just("") for kind in kinds[1:]))
    return [f"field_{n}" for n in range(len(kinds))], draw(st.lists(rows, min_size=1, max_size=8))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    table=tables(),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.lists(st.sampled_from(["Yearly sales", "Sales, by city; draft", "# exported", ""]), max_size=3),
    below=st.lists(st.sampled_from(["Source: a survey, 2024", "* provisional", ""]), max_size=3),
    padded=st.booleans(),
    declared=st.booleans(),
)
def test_any_table_reads_back_as_it_was_written(table, separator, quoting, line_end, above, below, padded, declared):
    names, rows = table
    padding = [""] * (len(names) - 1) * padded
    lines = []
    for row in [*([line, *padding] for line in above), names, *rows, *([line, *padding] for line in below)]:
        csv.writer(line := io.StringIO(), delimiter=separator, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + line_end)
    found = read("".join(lines), *(names if declared else ()))
    assert (found.names, found.frame.fill_null("").rows()) == (names, rows)
    assert len([line for line in found.skipped if line.text]) == len([line for line in above + below if line])


def test_padding_round_quoted_cells_goes_but_the_same_signs_inside_them_stay():
    text = '"a", "b" ,="c"\r\n"x, ""y"" ,z", "1, ",="007"\r\n'
    assert read(text).rows == [('x, "y" ,z', "1, ", "007")]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(['"a"', '5"', '"', "é", " ", "\t", "=", ",", "\n", "\r\n"]), max_size=10).map("".join),
    st.sampled_from([b",", b"\t", b" ", b"="]),
)
def test_rows_that_are_mended_together_come_out_as_they_do_cell_by_cell(text, separator):
    def strict():
        try:
            return quoting.split_strict(text.encode(), separator, True)
        except quoting.UnclosedQuoteError:
            return None

    together = strict()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quoting, "_mended_alike", lambda rows, _: rows)
        assert together == strict()
