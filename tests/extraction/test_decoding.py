import pytest

from seed_assets.errors import SourceError
from seed_assets.extraction.decoding import decode, utf8_blocks

CHINESE = "市政府关于调整公共交通票价的通知，自下月起执行。"
TRADITIONAL = "市政府關於調整公共交通票價的通知，自下月起執行。"
JAPANESE = "市役所からのお知らせです。来月から運賃が変わります。"


@pytest.mark.parametrize(
    ("text", "actual", "header", "meta"),
    [
        ("朱镕基", "gbk", None, "gb2312"),
        ("模式", "gbk", "gbk", None),
        ("“café”", "cp1252", "iso-8859-1", None),
        ("Привет", "utf-8-sig", "windows-1251", None),
        ("Привет", "cp1251", "iso-8859-1", "windows-1251"),
        ("Grüße aus München", "cp1252", "utf-8", "utf-8"),
        ("Grüße", "utf-8", "iso-8859-1", None),
        (CHINESE, "utf-8", None, "gb2312"),
        (CHINESE, "gbk", "utf-8", None),
        (CHINESE, "gbk", "iso-8859-1", None),
        (CHINESE, "gbk", None, None),
        (CHINESE, "gbk", "big5", None),
        (CHINESE, "gbk", "shift_jis", None),
        (TRADITIONAL, "big5", None, None),
        (TRADITIONAL, "big5", "gb2312", None),
        (JAPANESE, "shift_jis", "utf-8", "shift_jis"),
        (JAPANESE, "shift_jis", "gbk", "shift_jis"),
        (JAPANESE, "shift_jis", "euc-jp", None),
        (JAPANESE, "iso2022_jp", None, "iso-2022-jp"),
    ],
)
def test_a_page_reads_rightly_whatever_it_declares(text, actual, header, meta):
    page = (f'<meta charset="{meta}">' if meta else "") + f"<p>{text}</p>"
    assert decode(page.encode(actual), header and f"text/html; charset={header}", None, markup=True) == page


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_one_character_cut_in_two_does_not_change_the_encoding(encoding):
    body = (CHINESE * 5).encode(encoding)[:-1] + b" ..."
    assert decode(body, f"text/html; charset={encoding}", None, markup=True).startswith(CHINESE)


def test_a_last_accented_letter_is_not_taken_for_half_a_character():
    assert decode("name\ncafé".encode("cp1252"), None, None, markup=False) == "name\ncafé"


def test_source_encoding_overrides():
    assert decode("Łódź".encode("cp852"), "text/csv; charset=utf-8", "cp852", markup=False) == "Łódź"
    with pytest.raises(SourceError, match=r"source_encoding.*klingon"):
        decode(b"", None, "klingon", markup=False)


def test_a_large_file_may_show_its_encoding_late(tmp_path, monkeypatch):
    monkeypatch.setattr("seed_assets.extraction.decoding.BLOCK_BYTES", 5001)
    text = "a" * 12_000 + f"{CHINESE}\n" * 300
    (tmp_path / "large").write_bytes(text.encode("gbk"))
    assert b"".join(utf8_blocks(tmp_path / "large", None, None, markup=False)).decode() == text


def test_a_large_utf8_file_is_passed_on_whole_but_still_checked(tmp_path):
    body = ("a" + CHINESE * 40_000).encode()
    (file := tmp_path / "large").write_bytes(body)
    assert b"".join(utf8_blocks(file, None, None, markup=False)) == body
    file.write_bytes(body + b"\xff\n")
    with pytest.raises(SourceError, match="is not utf-8 text"):
        list(utf8_blocks(file, None, None, markup=False))
