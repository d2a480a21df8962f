"""What common server software sends or writes, with no one having designed it as data."""

import gzip
from datetime import UTC, datetime

import pytest

from seed_assets.drafting import adding
from tests.support.manual import blocks
from tests.support.site import Answer

ROWS = [{"id": n, "name": f"thing {n}"} for n in range(47)]
LOG = "".join(
    f'10.0.0.{n} - - [15/Mar/2024:10:0{n}:01 +0100] "GET /a?x=1,{n} HTTP/1.1" 200 {n} "-" "Mozilla/5.0 (X11; Linux)"\n'
    for n in range(5)
)


@pytest.mark.parametrize(("header", "total"), [("X-WP-Total", "47"), ("Content-Range", "0-19/47")])
def test_a_total_in_a_header_ends_the_walk_before_the_page_that_is_refused(add, collected, site, header, total):
    def posts(visit):
        rows = ROWS[20 * int(visit.query.get("page", 1)) - 20 :][:20]
        return Answer(rows, headers={header: total}) if rows else Answer({"code": "invalid_page_number"}, 400)

    add(site.page("/posts", posts))
    assert collected("count(DISTINCT id)") == [(47,)]


def test_a_map_layer_is_read_past_its_transfer_limit(add, collected, site):
    def query(visit):
        at = int(visit.query.get("resultOffset", 0))
        more = {"exceededTransferLimit": True} if at < 40 else {}
        return {"features": [{"attributes": row} for row in ROWS[at : at + 20]]} | more

    add(site.page("/query", query) + "?f=json")
    assert collected("count(DISTINCT id)") == [(47,)]


@pytest.mark.parametrize("opening", ['<a href="../">../</a>', '<a href="?C=N;O=D">Name</a><hr><a href="/">Parent</a>'])
def test_a_folders_index_gives_its_files(add, collected, site, opening):
    lines = "".join(f'<a href="rain_{year}.csv">rain_2..&gt;</a>  05-Jan-{year} 10:15  1K\n' for year in (2022, 2023))
    config = add(site.page("/pub/", f"<html><title>Index of /pub/</title><pre>{opening}\n{lines}</pre>"))
    assert config["key"] == "link"
    assert collected("link", "ORDER BY link") == [(f"{site.url}/pub/rain_{year}.csv",) for year in (2022, 2023)]


@pytest.mark.parametrize("name", ["access.log", "access.log.2.gz", "access.log-20240315"])
def test_a_log_gives_its_whole_lines(add, collected, folder, name):
    add(folder.write(name, gzip.compress(LOG.encode()) if name.endswith(".gz") else LOG))
    assert collected("line", "ORDER BY line") == [(line,) for line in LOG.splitlines()]


@pytest.mark.parametrize("opening", ["[2024-03-15 10:00:01] ERROR", "<34>1 2024-03-15", "2024-03-15 10:00:01,123"])
def test_a_log_loses_no_line_to_what_it_looks_like(add, collected, folder, opening):
    add(
        folder.write(
            "app.log", f'{opening} failed: "x\n\tat a.B(B.java:1)\n\n# restart\n{opening} all is well again.\n'
        )
    )
    assert collected() == [(4,)]


@pytest.mark.parametrize("text", ['{"n": 1}\n{"n": 2}\n', "n,m\n1,a\n2,b\n"])
def test_a_log_that_is_json_or_a_table_is_read_as_that(add, collected, folder, text):
    add(folder.write("app.log", text))
    assert collected("sum(n)") == [(3,)]


def test_a_file_with_two_possible_separators_has_a_candidate_for_each(folder):
    path = folder.write("odd.csv", "a;b,c\nx;y,z\nu;v,w\n")
    proposal = adding.propose(adding.project_at(folder.root), path, "drafted")
    assert {candidate.rule["delimiter"] for candidate in proposal.candidates} == {";", ","}
    assert "Check `delimiter`" in proposal.notes[0]


def test_the_manuals_source_cuts_fields_out_of_a_log(folder):
    (block,) = (block for block in blocks("docs/files.md", language="yaml") if "access.log" in block.text)
    folder.write("config/sources/hits.yaml", block.text)
    folder.write("logs/access.log", LOG)
    assert folder.collect("hits").counts.sound == 5
    first = folder.rows("SELECT requested_at, path, status FROM sources.hits ORDER BY 1")[0]
    assert first == (datetime(2024, 3, 15, 9, 0, 1, tzinfo=UTC), "/a?x=1,0", 200)
