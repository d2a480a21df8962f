"""`layout: lines`"""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.extraction.page import Document
from seed_assets.extraction.tables import delimited
from seed_assets.extraction.tables.lines import read_lines

LINES = ["[10:00] a, b; c", '"never closed', "\tat a.b.C(C.java:1)", "# no comment", "Source: nor is this a note."]


def lines_in(folder, body, name="app.log"):
    folder.source("log", "file", folder.write(name, body), parse_rule={"layout": "lines"}, allow_empty=True)
    result = folder.collect("log")
    assert (result.status, result.warnings) == ("ok", ())
    return folder.values("SELECT line FROM sources.log") if result.rows else []


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\n \n"])
def test_every_line_with_text_is_a_record(folder, ending):
    assert sorted(lines_in(folder, ending.join(LINES))) == sorted(line.strip() for line in LINES)


@pytest.mark.parametrize("first", ["<34>1 2024-03-15 host", '{"a": 1}', "北京"])
def test_the_first_line_does_not_choose_a_format(folder, first):
    assert set(lines_in(folder, gzip.compress(f"{first}\nnext\n".encode()), "app.log.gz")) == {first, "next"}


def test_a_log_that_was_just_rotated_has_no_records(folder):
    assert lines_in(folder, "") == []


def test_a_web_page_is_not_taken_for_a_log(folder):
    folder.source("log", "file", folder.write("a.log", "<html><p>Sign in</p></html>"), parse_rule={"layout": "lines"})
    assert "HTML" in folder.collect("log").error


@given(st.lists(st.text('aé京",\t', min_size=1).filter(str.strip)))
def test_lines_are_whole_wherever_the_pieces_are_cut(lines):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "PIECE_BYTES", 5)
        found = read_lines(Document("a.log", "\r\n".join(lines).encode(), None, 0), "utf-8")
        assert [line for frame, _ in found for line in frame.to_series()] == lines
