import gzip
from datetime import UTC, date, datetime, timedelta

import pytest

from seed_assets.sources import staging
from tests.support.folder import fields
from tests.support.site import Answer


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(staging, "BATCH_BYTES", 1)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer([]), "allow_empty"),
        (Answer(status=204), "allow_empty"),
        (Answer(b""), "empty"),
        (Answer(b'[{"id": 1}, {"id"'), "JSON"),
        (Answer(b'[{"id": 1}]', headers={"Content-Length": 99}), "/r"),
        (Answer("<html><body><h1>Log in</h1></body></html>"), "HTML"),
        (Answer({"message": "Slow down"}), "an error message"),
        (Answer({"notice": "Slow down"}), "other fields"),
        (Answer(status=404), "404"),
        (Answer({"id": 7, "v": "queued"}, 202), "not ready"),
    ],
)
def test_a_bad_reply_leaves_the_stored_rows_as_they_were(folder, site, answer, cause):
    folder.source("s", "api", site.page("/r", [{"id": 1, "v": "a"}, {"id": 2, "v": "b"}]))
    folder.collect("s")
    site.page("/r", answer)
    assert cause in folder.collect("s").error
    assert folder.rows("SELECT COLUMNS('^[^_]') FROM sources.s ORDER BY id") == [(1, "a"), (2, "b")]


def test_allow_empty_lets_a_partition_be_emptied(folder, site):
    folder.source("s", "api", site.page("/r", [{"id": 1}]), allow_empty=True)
    folder.collect("s")
    site.page("/r", [])
    assert folder.collect("s").status == "ok"
    assert folder.values("SELECT id FROM sources.s") == []


def test_a_field_that_empties_fails_the_walk_and_is_named(folder, site):
    folder.source("s", "api", site.page("/r", [{"id": n, "price": n} for n in range(30)]))
    folder.collect("s")
    site.page("/r", [{"id": n, "price": None} for n in range(30)])
    assert '"price"' in folder.collect("s").error
    assert folder.values("SELECT count(price) FROM sources.s") == [30]


def test_new_fields_swings_and_skipped_lines_are_reported(folder):
    folder.csv("s", "id,v\n1,a\n")
    folder.collect("s")
    folder.csv("s", "Stock list\n\nid,v,extra\n" + "".join(f"{n},a,b\n" for n in range(50)))
    warnings = " | ".join(folder.collect("s").warnings)
    assert all(part in warnings for part in ("new field: extra", "rose from 1 to 50", "skipped"))
    assert "Stock list" in folder.values("SELECT value FROM quality.issues WHERE rule = 'skipped'")


def test_every_record_is_accounted_for(folder):
    rule = {"fields": fields(id="int", v={"type": "int", "max": 5})}
    folder.csv("s", "id,v\n1,1\n1,1\n2,9\n3,0\n4,2\n", key="id", where="v > 0", parse_rule=rule)
    counts = folder.collect("s").counts
    assert (counts.sound, counts.suspect, counts.duplicates, counts.filtered) == (2, 1, 1, 1)


def test_a_type_that_widens_later_gives_back_the_exact_text_of_earlier_rows(folder, site, small_batches):
    codes = {"a": "1.10", "b": "2.50"}
    url = site.page("/r", lambda v: [{"code": codes[v.query["k"]]}]) + "?k={value}"
    folder.source("s", "api", url, partition={"values": ["a", "b"]})
    folder.collect("s")
    codes["b"] = "x1"
    folder.collect("s", ["b"], "fetch")
    assert folder.values("SELECT code FROM sources.s ORDER BY 1") == ["1.10", "x1"]


def test_a_later_partition_settles_the_dates_of_earlier_ones(folder, site, small_batches):
    url = site.page("/r", lambda v: [{"day": v.query["d"]}]) + "?d={start:%d/%m/%Y}"
    partition = {"by": "day", "start": "2024-03-10", "end": "2024-03-14"}
    folder.source("s", "api", url, partition=partition, parse_rule={"fields": fields(day="date")})
    assert folder.collect("s").status == "ok"
    assert folder.values("SELECT day FROM sources.s ORDER BY 1") == [date(2024, 3, day) for day in range(10, 15)]
    assert len(site.visits) == 5


def test_a_reading_is_remembered_for_its_file_alone(folder):
    folder.source("s", "file", "input/*.csv", parse_rule={"fields": fields(id="int", day="date")})
    folder.write("input/a.csv", "id,day\n1,25/03/2024\n")
    folder.collect("s")
    folder.write("input/a.csv", "id,day\n1,02/03/2024\n")
    folder.collect("s")
    assert folder.values("SELECT day FROM sources.s") == [date(2024, 3, 2)]
    folder.write("input/b.csv", "id,day\n2,04/05/2024\n")
    assert "format" in folder.collect("s").error


def news(folder, site, **more):
    rule = {"list_selector": "li", "fields": fields(title={"selector": "b"}) + fields(**more)}
    folder.source("s", "web_list", site.url + "/news", key="title", parse_rule=rule)


def test_a_replay_rebuilds_merged_history_with_no_request_and_a_dry_run_only_tells(folder, site):
    news(folder, site)
    for page in ("<li><b>a</b><i>1</i><li><b>b</b><i>2</i>", "<li><b>b</b><i>3</i>"):
        site.page("/news", page)
        folder.collect("s")
    site.visits.clear()
    news(folder, site, score={"selector": "i", "type": "int"})
    before = {path: path.read_bytes() for path in folder.root.glob("data/[cr]*/**/*") if path.is_file()}
    told = folder.dry_run()
    assert all(part in told for part in ("field score would be added", "2 cells", 'title="b": null -> 3'))
    assert {path: path.read_bytes() for path in folder.root.glob("data/[cr]*/**/*") if path.is_file()} == before
    folder.collect("s", mode="replay")
    assert folder.rows("SELECT title, score FROM sources.s ORDER BY 1") == [("a", 1), ("b", 3)]
    assert site.visits == []


def test_rows_from_before_a_redesign_stay_when_the_selectors_are_changed(folder, site):
    news(folder, site, score={"selector": "i", "type": "int"})
    site.page("/news", "<li><b>a</b><i>1</i>")
    folder.collect("s")
    news(folder, site, score={"selector": "em", "type": "int"})
    site.page("/news", "<li><b>b</b><em>2</em>")
    result = folder.collect("s")
    assert result.status == "ok"
    assert "keep their stored rows" in result.warnings[-1]
    assert folder.rows("SELECT title, score FROM sources.s ORDER BY 1") == [("a", 1), ("b", 2)]
    assert folder.collect("s").warnings == ()


def changes(folder, site, store, **config):
    url = site.page("/r", lambda v: store(v) if callable(store) else store)
    rule = {"fields": fields(id="int", at="datetime", v={"type": "int", "max": 9, "optional": True})}
    incremental = {"field": "at", "param": "since", "start": "2024-01-01"}
    folder.source("s", "api", url, key="id", incremental=incremental, parse_rule=rule, **config)


def test_a_cursor_is_the_highest_sound_past_value_as_it_was_spelled(folder, site):
    future = (datetime.now(UTC) + timedelta(1)).isoformat()
    store = [
        {"id": 1, "at": "2024-05-01T12:00:00+02:00"},
        {"id": 2, "at": "2024-05-01T09:00:00Z"},
        {"id": 3, "at": "2024-06-01T00:00:00Z", "v": 99},
        {"id": 4, "at": future},
    ]
    changes(folder, site, store)
    folder.collect("s")
    store[:] = store[1:2]
    folder.collect("s")
    folder.collect("s", mode="replay")
    store.clear()
    assert folder.collect("s").rows == 4
    assert [visit.query["since"] for visit in site.visits] == ["2024-01-01", *["2024-05-01T12:00:00+02:00"] * 2]


def test_a_broken_walk_moves_no_cursor(folder, site):
    changes(
        folder,
        site,
        lambda v: [{"id": 1, "at": "2024-05-01"}] if v.query["p"] == "1" else Answer(status=500),
        paginate={"type": "page", "param": "p"},
    )
    assert [folder.collect("s").rows for _ in range(2)] == [0, 0]
    assert {visit.query["since"] for visit in site.visits} == {"2024-01-01"}


def test_an_unchanged_reply_is_asked_for_conditionally_and_archived_once(folder, site):
    def page(visit):
        return Answer(status=304) if visit.headers["If-None-Match"] else Answer([{"id": 1}], headers={"ETag": '"v1"'})

    folder.source("s", "api", site.page("/r", page))
    assert [folder.collect("s").counts.sound for _ in range(3)] == [1, 1, 1]
    assert folder.values("SELECT status FROM raw.responses ORDER BY fetched_at") == [200, 304, 304]
    assert folder.values(f"SELECT count(body) FROM '{folder.root}/data/raw/s/*.parquet'") == [1]


def test_failed_attempts_are_archived_with_their_status_and_latency(folder, site):
    answers = iter([Answer(status=503), [{"id": 1}]])
    folder.source("s", "api", site.page("/r", lambda v: next(answers)))
    assert folder.collect("s").requests == 2
    assert folder.rows("SELECT source, status, latency_ms > 0 FROM raw.responses ORDER BY fetched_at") == [
        ("s", 503, True),
        ("s", 200, True),
    ]


def test_a_file_too_large_for_memory_is_archived_in_parts_and_replayed(folder):
    line = "x" * 1000
    folder.csv("s", "id,v\n" + "".join(f"{n},{line}\n" for n in range(20_000)))
    assert folder.collect("s").counts.sound == 20_000
    (folder.root / "input/s.csv").unlink()
    assert folder.collect("s", mode="replay").counts.sound == 20_000
    assert folder.values("SELECT sum(id) FROM sources.s") == [sum(range(20_000))]
    assert list(folder.root.glob("data/state/spool/*")) == []


def by_value(folder, site, replies, **config):
    url = site.page(
        "/r", lambda v: replies[v.query["v"]](v) if callable(replies[v.query["v"]]) else replies[v.query["v"]]
    )
    folder.source("s", "api", url + "?v={value}", partition={"values": list(replies)}, **config)


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_keys_that_clash_have_the_same_names_whichever_comes_first(folder, site, order):
    by_value(folder, site, {"a": [{"_id": "x", "n": 1}], "b": [{"_id": "y", "id": 7, "n": 2}]}, concurrency=1)
    for key in order:
        assert folder.collect("s", [key]).error is None
    assert folder.rows("SELECT id::VARCHAR, id_2 FROM sources.s ORDER BY n") == [(None, "x"), ("7", "y")]


def test_a_key_that_clashes_on_a_later_page_leaves_no_trace_in_the_other_column(folder, site):
    pages = {"1": [{"_id": "x"}], "2": [{"_id": "y", "id": 7}], "3": []}
    url = site.page("/r", lambda v: pages[v.query["p"]])
    folder.source("s", "api", url, paginate={"type": "page", "param": "p"})
    assert folder.collect("s").error is None
    assert folder.rows("SELECT id, id_2 FROM sources.s ORDER BY id_2") == [(None, "x"), (7, "y")]


def test_a_refused_walk_widens_no_type(folder, site):
    replies = {"a": [{"n": 1, "m": 1, "k": 1}], "b": [{"n": 2, "m": 2, "k": 2}]}
    by_value(folder, site, replies)
    folder.collect("s")
    replies["b"] = [{"n": "Slow down", "code": 429, "retry": True}]
    assert folder.collect("s").status == "partial"
    assert folder.values("SELECT n FROM sources.s ORDER BY n") == [1, 2]


def test_decimals_of_different_batches_share_38_digits(folder, site):
    replies = {"a": [{"n": "0.5" + "0" * 29}], "b": [{"n": "1" + "0" * 20}], "c": [{"n": "0." + "1" * 30}]}
    by_value(folder, site, replies, parse_rule={"fields": fields(n="decimal")})
    assert [folder.collect("s", [key]).error for key in "ab"] == [None, None]
    assert "`type: float`" in folder.collect("s", ["c"]).error
    assert folder.values("SELECT n FROM sources.s ORDER BY n") == [0.5, 10**20]


def test_keys_saved_with_their_accents_apart_are_the_same_keys(folder):
    folder.csv("s", "city,n\nZ\u00fcrich,1\nZu\u0308rich,1\n\uc11c,2\n\u1109\u1165,2\n", key="city")
    assert folder.collect("s").counts.duplicates == 2


def test_an_accountants_negatives_are_inferred_but_codes_are_not(folder):
    folder.csv("s", "a,b,c,d\n(7.125),7.125-,(212),65-\n1.5,1.5,3,4\n")
    folder.collect("s")
    assert folder.rows("SELECT a, b, c, d FROM sources.s ORDER BY a")[0] == (-7.125, -7.125, "(212)", "65-")


def test_a_large_packed_file_is_unpacked_in_the_projects_spool(folder, monkeypatch):
    monkeypatch.setattr("seed_assets.extraction.archives.CHUNK_BYTES", 4)
    folder.source("s", "file", folder.write("s.csv.gz", gzip.compress(b"a,b\n1,2\n")))
    assert folder.collect("s").rows == 1
    assert (folder.root / "data/state/spool").is_dir()


@pytest.mark.parametrize(
    ("values", "cursor"),
    [(["9", "10"], "10"), (["2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"], "2020-01-01T00:00:00Z")],
)
def test_a_cursor_in_a_text_field_compares_as_what_it_holds(folder, site, values, cursor):
    url = site.page("/r", [{"at": value} for value in values])
    config = {"incremental": {"field": "at", "param": "since"}, "parse_rule": {"fields": fields(at="string")}}
    folder.source("s", "api", url, key="at", **config)
    assert [folder.collect("s").error for _ in range(2)] == [None, None]
    assert site.visits[-1].query == {"since": cursor}


def test_an_incremental_field_that_no_record_has_is_an_error(folder, site):
    folder.source("s", "api", site.page("/r", [{"id": 1}]), key="id", incremental={"field": "at", "param": "since"})
    assert 'needs the field "at"' in folder.collect("s").error


def test_a_run_with_no_sound_row_says_which_rules_failed(folder):
    folder.csv("rain", "file,mm\na,1\na,2\n", key="file")
    assert folder.collect("rain").warnings == ("every row of this run is suspect (unique); `_issues` has the reasons",)
    folder.csv("rain", "file,mm\na,1\na,2\nb,3\n", key="file")
    assert folder.collect("rain").warnings == ()
