import gzip
import io
import zipfile

import pytest
import xlsxwriter

from seed_assets.errors import SourceError
from tests.support.reading import opened, read


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


MIXED = zipped(
    {
        "d/2.json.gz": gzip.compress(b'[{"a": 2, "b": 0}]'),
        "d/1.csv": "a,b\n1,0\n",
        "__MACOSX/d/._1.csv": "\0\5",
        "d/.DS_Store": "\0",
        "README.txt": "Hello",
    }
)


def test_every_data_member_is_read_and_the_rest_are_listed():
    assert read(MIXED, kind="file")["a"] == ["1", "2"]
    assert [line.place for line in opened(MIXED, kind="file").skipped] == ["README.txt"]


def test_members_chooses_among_them():
    assert read(MIXED, kind="file", members="*.CSV")["a"] == ["1"]
    with pytest.raises(SourceError, match=r'"3\.csv" matches nothing.*d/1\.csv'):
        read(MIXED, kind="file", members=["1.csv", "3.csv"])


def test_a_workbook_is_not_taken_for_an_archive():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        workbook.add_worksheet().write_column(0, 0, ["a", "x"])
    assert read(buffer.getvalue(), kind="file") == read(zipped({"a.xlsx": buffer.getvalue()})) == {"a": ["x"]}


@pytest.mark.parametrize("pack", [gzip.compress, lambda body: zipped({"a.json": body})])
def test_a_large_body_is_unpacked_to_a_file_that_does_not_stay(pack, tmp_path, monkeypatch):
    monkeypatch.setattr("seed_assets.extraction.archives.CHUNK_BYTES", 100)
    body = pack(b'{"a": 1}\n' * 100)
    assert read(body, scratch=tmp_path) == {"a": ["1"] * 100}
    with pytest.raises(SourceError, match=r"limits\.file_bytes"):
        read(body, kind="file", scratch=tmp_path, limits={"file_bytes": 500})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (gzip.compress(b"a,b\n1,2\n")[:-6], "gzip file is damaged or cut off"),
        (MIXED[:-30], "zip file is damaged or cut off"),
        (zipped({"a.png": "x"}), r"no data file.*a\.png"),
        (zipped({"a.json": "[1,"}), r"a\.json in the zip.*cut off"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"[]")))), "times over"),
    ],
    ids=range(5),
)
def test_a_bad_archive_says_why(body, message):
    with pytest.raises(SourceError, match=message):
        read(body, kind="file")
