import bz2
import gzip
import io
import zipfile

import polars as pl
import pytest

from seed_assets.fetching import bodies
from seed_assets.storage import packed_secrets
from tests.support.folder import fields
from tests.support.site import Answer
from tests.support.tables import workbook

TOKEN = "q7w1e5r9t3y8u2i6o4p0"


def with_detail(kind):
    return {"fields": fields(link=kind), "detail": {"url": "{link}", "fields": fields(n="int")}}


@pytest.mark.parametrize("kind", ["string", "url"])
def test_a_relative_link_keeps_the_secret_in_its_pages_path(folder, site, kind):
    folder.write(".env", f"BOT_TOKEN={TOKEN}")
    site.page(f"/{TOKEN}/list", [{"link": "one"}])
    site.page(f"/{TOKEN}/one", {"n": 1})
    folder.source("s", "api", site.url + "/${BOT_TOKEN}/list", parse_rule=with_detail(kind))
    for mode in ("due", "replay"):
        assert folder.collect("s", mode=mode).error is None
        assert folder.values("SELECT n FROM sources.s") == [1]
    assert TOKEN not in str(folder.rows("SELECT s::VARCHAR FROM sources.s s"))


def test_a_page_cannot_have_a_secret_sent_to_another_origin(folder, site, other_site):
    folder.write(".env", f"BOT_TOKEN={TOKEN}")
    url = site.page("/r", f'<base href="{other_site.url}"><li>1</li><a href="two?t=${{BOT_TOKEN}}">on</a>')
    paginate, rule = {"type": "next_url", "selector": "a"}, {"list_selector": "li"}
    folder.source("s", "web_list", url, params={"t": "${BOT_TOKEN}"}, paginate=paginate, parse_rule=rule)
    folder.collect("s")
    assert [visit.query for visit in other_site.visits_to("/two")] == [{"t": "${BOT_TOKEN}"}]


def test_a_secret_that_is_an_ordinary_word_stays_out_of_origins_and_archived_errors(folder, site):
    folder.write(".env", "DOOR_KEY=marmoset")
    rule = {"fields": fields(n="int", origin={"selector": "_url"})}
    folder.source("s", "api", site.page("/r", [{"n": 1}]), params={"k": "${DOOR_KEY}"}, parse_rule=rule)
    folder.collect("s")
    site.page("/r", lambda visit: Answer({"refused": visit.target}, 400))
    assert folder.collect("s").status == "failed"
    assert folder.values("SELECT origin FROM sources.s") == [site.url + "/r?k=${DOOR_KEY}"]
    assert "marmoset" not in str(folder.rows(f"SELECT t::VARCHAR FROM '{folder.root}/data/raw/s/*.parquet' t"))


def test_a_url_that_is_a_secret_as_a_whole_stays_out_of_the_fields_that_take_it(folder, site):
    url = site.page("/shared/canary-link/rows", [{"n": 1}])
    folder.write(".env", f"FEED={url}")
    rule = {"fields": fields(n="int", text={"selector": "_url"}, link={"selector": "_url", "type": "url"})}
    folder.source("s", "api", "${FEED}", parse_rule=rule)
    folder.collect("s")
    assert folder.rows("SELECT text, link, _url FROM sources.s") == [("${FEED}",) * 3]


CSV = f"n,link\n1,/next?t={TOKEN}\n".encode()


def zipped(content, name="rows.csv", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(body := io.BytesIO(), "w", method) as archive:
        archive.writestr(name, content)
    return body.getvalue()


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(body := io.BytesIO())
    return body.getvalue()


def opened(body):
    """All that can be read in it."""
    if body.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            return body + b"".join(opened(archive.read(name)) for name in archive.namelist())
    if body.startswith(b"PAR1"):
        return pl.read_parquet(body).write_json().encode()
    unpack = {b"\x1f\x8b": gzip.decompress, b"BZ": bz2.decompress}.get(body[:2])
    return body + opened(unpack(body)) if unpack else body


def downloaded(folder, site, body):
    """The result, and what the archive holds."""
    folder.write(".env", f"BOT_TOKEN={TOKEN}")
    folder.source("s", "file", site.page("/export", body), params={"t": "${BOT_TOKEN}"})
    result = folder.collect("s")
    kept = [part for file in folder.root.glob("data/raw/s/**/*.parquet") for part in pl.read_parquet(file)["body"]]
    return result, b"".join(filter(None, kept))


@pytest.mark.parametrize("in_memory", [bodies.IN_MEMORY, 10])
@pytest.mark.parametrize(
    "body",
    [
        gzip.compress(CSV, mtime=0),
        zipped(CSV),
        zipped(CSV, f"{TOKEN}.csv", zipfile.ZIP_STORED),
        gzip.compress(zipped(gzip.compress(CSV), "rows.csv.gz")),
        workbook(rows=[["n", "link"], [1, f"/next?t={TOKEN}"]]),
        parquet(n=[1], link=[f"/next?t={TOKEN}"], more=[{"links": [TOKEN]}]),
    ],
    ids=["gzip", "zip", "stored", "nested", "xlsx", "parquet"],
)
def test_a_secret_in_a_packed_file_reaches_neither_the_archive_nor_the_rows(folder, site, monkeypatch, body, in_memory):
    monkeypatch.setattr(bodies, "IN_MEMORY", in_memory)
    monkeypatch.setattr(packed_secrets, "_BLOCK", 7)
    result, kept = downloaded(folder, site, body)
    assert result.error is None
    assert (TOKEN.encode() in opened(kept), b"${BOT_TOKEN}" in opened(kept)) == (False, True)
    assert folder.collect("s", mode="replay").error is None
    assert folder.rows("SELECT n, link FROM sources.s") == [(1, "/next?t=${BOT_TOKEN}")]
    assert list(folder.root.glob("data/state/spool/*")) == []


@pytest.mark.parametrize(
    "body", [gzip.compress(b"n\n1\n"), zipped(b"n\n1\n"), parquet(n=[1], s=[{"a": ["b"]}])], ids=range(3)
)
def test_a_packed_file_without_a_secret_is_archived_as_it_came(folder, site, body):
    result, kept = downloaded(folder, site, body)
    assert (result.rows, kept) == (1, body)


def test_a_packed_file_that_is_not_read_leaves_no_secret_either(folder, site):
    result, kept = downloaded(folder, site, bz2.compress(CSV))
    assert (result.status, bz2.decompress(kept)) == ("failed", b"n,link\n1,/next?t=${BOT_TOKEN}\n")


@pytest.mark.parametrize("body", [gzip.compress(CSV)[:-6], zipped(CSV)[:-30]], ids=["gzip", "zip"])
def test_of_a_file_that_is_cut_off_only_the_first_bytes_are_archived(folder, site, body):
    result, kept = downloaded(folder, site, body)
    assert ("damaged or cut off" in result.error, kept) == (True, body[:8])


def test_the_search_for_secrets_unpacks_no_more_than_the_limit(folder, site):
    folder.write_yaml("config/settings.yaml", {"limits": {"file_bytes": 1000}})
    result, kept = downloaded(folder, site, gzip.compress(b"n\n" + b"1\n" * 1000 + CSV))
    assert ("limits.file_bytes" in result.error, kept) == (True, b"")


def test_an_ordinary_word_from_the_environment_stays_in_the_data_of_an_unchanged_reply(folder, site):
    def page(visit):
        return Answer(status=304) if visit.headers["If-None-Match"] else Answer([{"c": "Oslo"}], headers={"ETag": "1"})

    folder.write(".env", "CITY=Oslo")
    folder.source("s", "api", site.page("/r", page), params={"city": "${CITY}"})
    for _ in range(2):
        folder.collect("s")
        assert folder.values("SELECT c FROM sources.s") == ["Oslo"]
