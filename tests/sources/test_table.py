import tempfile
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import count
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.checks.schema import judge
from seed_assets.cleaning.findings import add_findings
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.sources.results import RuleResult
from seed_assets.sources.table import verdicts
from seed_assets.sources.table.merging import stored_keys, write_table
from seed_assets.storage.paths import source_table
from seed_assets.storage.status import Counts

START = datetime(2024, 1, 1, tzinfo=UTC)
TYPES = {"k": "string", "v": "int"}
IDS = {"ids": [1, 300], "size": 9}
IN_ORDER = ["1-9", "19-27", "100-108"]


class Table:
    def __init__(self, root, *fields, **config):
        self.root, self.files = root, count()
        self.source = Source(task_id="s", source_type="file", url="s.csv", parse_rule={"fields": fields}, **config)

    def rows(self, walk, records, partition="", unread=()):
        """`records` is a list of (k, v), or a dict of columns; `unread` holds (row, field, text) of failed casts."""
        pairs = {"k": pl.String, "v": pl.Int64}
        rows = pl.DataFrame(records) if isinstance(records, dict) else pl.DataFrame(records, pairs, orient="row")
        place = pl.int_range(pl.len(), dtype=pl.Int32)
        rows = rows.with_columns(
            _partition=pl.lit(partition),
            _walk=pl.lit(walk, pl.Int64),
            _page=place // 2,
            _record=place % 2,
            _url=pl.lit("s.csv"),
            _fetched_at=START + timedelta(days=walk),
        )
        found = [{"_row": n, "field": f, "rule": "type", "value": text, "message": text} for n, f, text in unread]
        return judge(add_findings(rows, pl.DataFrame(found)), self.source)

    def stage(self, rows):
        path = self.root / f"[{next(self.files)}].arrow"
        rows.reverse().write_ipc(path)
        return path

    def write(self, *batches, dropped=(), types=TYPES):
        fresh = {walk: key for rows in batches for walk, key in rows.select("_walk", "_partition").iter_rows()}
        return write_table(self.root, self.source, {self.stage(rows): fresh for rows in batches}, fresh, dropped, types)

    def read(self):
        return pl.read_parquet(source_table(self.root, "s"), glob=False)

    def visible(self, *columns):
        return self.read().filter(~pl.col("_duplicate")).sort("_walk", "_page", "_record").select(columns).rows()


def model(source, walks):
    """The (walk, k, v, conflict) that users see of walks given as {walk: (partition, records)}."""
    rows = sorted(
        (IN_ORDER.index(partition), walk, place, k, v)
        for walk, (partition, records) in walks.items()
        for place, (k, v) in enumerate(records)
    )
    groups = {}
    for _, walk, place, k, v in reversed(rows) if source.duplicates.keep == "last" else rows:
        groups.setdefault(thing(source, k, v) or (walk, place), []).append((walk, k, v))
    seen = Counter()
    for group in groups.values():
        versions = {}
        for walk, k, v in group:
            if not source.merges or walk == max(row[0] for row in group):
                versions.setdefault(v if source.duplicates.keep == "all" else "one", (walk, k, v))
        seen.update((*row, len(versions) > 1) for row in versions.values())
    return seen


def thing(source, k, v):
    if source.key and k is not None:
        return "key", k.lower().strip(".") if source.duplicates.match == "loose" else k
    return ("whole", k, v) if source.key or source.merges else None


RECORDS = st.lists(st.tuples(st.sampled_from(["a", "A.", "b", None]), st.sampled_from([1, 2, None])), max_size=5)


@pytest.mark.parametrize("mode", ["replace", "merge"])
@given(
    key=st.sampled_from([["k"], ["k"], []]),
    match=st.sampled_from(["exact", "loose"]),
    keep=st.sampled_from(["all", "first", "last"]),
    collected=st.lists(st.tuples(st.sampled_from(IN_ORDER), RECORDS), min_size=1, max_size=4),
    data=st.data(),
)
def test_any_order_and_batching_of_walks_gives_the_rows_of_the_model(mode, key, match, keep, collected, data):
    with tempfile.TemporaryDirectory() as root:
        table = Table(Path(root), mode=mode, key=key, duplicates={"match": match, "keep": keep}, partition=IDS)
        commits = {}
        for walk, (partition, records) in enumerate(collected):
            commits.setdefault(data.draw(st.integers(0, 2)), {})[walk] = partition, records
        held = {}
        for _, walks in sorted(commits.items()):
            replaced = {partition for partition, _ in walks.values()} if mode == "replace" else ()
            dropped = [walk for walk, (partition, _) in held.items() if partition in replaced]
            held = {walk: held[walk] for walk in held if walk not in dropped} | walks
            batches = [table.rows(walk, records, partition) for walk, (partition, records) in walks.items()]
            written = table.write(*batches, dropped=dropped)

            expected = model(table.source, held)
            assert Counter(table.visible("_walk", "k", "v", "_conflict")) == expected
            assert written.rows == expected.total() == sum(n.sound + n.suspect for n in written.counts.values())
            for walk, (_, records) in walks.items():
                things = [found for k, v in records if (found := thing(table.source, k, v))]
                assert written.counts.get(walk, Counts()).records == len(records)
                assert written.repeats.get(walk, 0) == len(things) - len(set(things))
        assert table.write(*batches, dropped=dropped) == written


@pytest.mark.parametrize("mode", ["replace", "merge"])
def test_comparing_in_many_shares_changes_nothing(tmp_path, monkeypatch, mode):
    root = tmp_path / "[a] 100%20 b=c 数据"
    (source_table(root, "s").with_name(".comparing") / "left by a killed run").mkdir(parents=True)
    table = Table(root, key=["k"], mode=mode, partition=IDS)
    walks = {walk: (IN_ORDER[walk], [(f"k{n % 37}", n % 2 * walk) for n in range(50 - walk * 20)]) for walk in (0, 1)}
    monkeypatch.setattr(verdicts, "SHARE_ROWS", 16)
    table.write(*(table.rows(walk, records, partition) for walk, (partition, records) in walks.items()))
    assert Counter(table.visible("_walk", "k", "v", "_conflict")) == model(table.source, walks)
    assert [path.name for path in source_table(root, "s").parent.iterdir()] == ["rows.parquet"]


def test_rows_whose_hashes_collide_are_still_told_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(pl.Expr, "hash", lambda self: self.is_null().cast(pl.UInt64))
    table = Table(tmp_path, key=["k"])
    assert table.write(table.rows(1, [("a", 1), ("b", 1), ("b", 1)])).counts == {1: Counts(sound=2, duplicates=1)}
    assert not stored_keys(tmp_path, table.source)(table.rows(2, [("c", 1)]))


def test_a_copy_comes_back_and_a_conflict_ends_when_the_other_partition_is_replaced(tmp_path):
    table = Table(tmp_path, key=["k"], partition=IDS)
    written = table.write(table.rows(1, [("a", 1), ("b", 1)], "1-9"), table.rows(2, [("a", 1), ("b", 2)], "10-18"))
    assert written.counts == {1: Counts(sound=1, suspect=1), 2: Counts(suspect=1, duplicates=1)}
    assert written.rules == {"unique": RuleResult(2, ("different rows share the key k = b",))}
    written = table.write(table.rows(3, [("c", 1)], "1-9"), dropped=[1])
    assert (written.counts, written.rules) == ({2: Counts(sound=2), 3: Counts(sound=1)}, {})


@pytest.mark.parametrize(
    ("partition", "earlier", "later"),
    [
        ({"values": ["north", "east"]}, "north", "east"),
        ({"by": "day", "start": "2024-01-01", "values": ["b", "a"]}, "2024-01-01|a", "2024-01-02|b"),
        (IDS, "left from another scheme", "1-9"),
    ],
)
def test_keep_follows_the_natural_order_of_partitions(tmp_path, partition, earlier, later):
    table = Table(tmp_path, key=["k"], duplicates={"keep": "first"}, partition=partition)
    table.write(table.rows(1, [("a", 1)], later), table.rows(2, [("a", 2)], earlier))
    assert table.visible("_partition") == [(earlier,)]


def test_a_merged_row_that_is_fetched_again_is_no_duplicate_and_its_old_version_is_gone(tmp_path):
    table = Table(tmp_path, key=["k"], mode="merge")
    table.write(table.rows(1, [("a", 1), ("b", 1), ("c", 1)]))
    written = table.write(table.rows(2, [("a", 1), ("b", 2)]))
    assert written.counts == {1: Counts(sound=1), 2: Counts(sound=2)}
    assert (written.collected_from.day, written.collected_to.day) == (2, 3)
    assert sorted(table.read().select("k", "v").rows()) == [("a", 1), ("b", 2), ("c", 1)]


def test_the_time_of_the_fetch_makes_no_row_differ_unless_it_is_in_the_key(tmp_path):
    def heights(key):
        table = Table(tmp_path, {"name": "k"}, {"name": "at", "selector": "_fetched_at"}, mode="merge", key=key)
        types = {"k": "string", "at": "string"}
        first = table.write(table.rows(1, {"k": ["a"], "at": ["1"]}), dropped=[2], types=types)
        second = table.write(table.rows(2, {"k": ["a", "a"], "at": ["2", "3"]}), types=types)
        return second.rows, first.content == second.content

    assert [heights([]), heights(["k"]), heights(["k", "at"])] == [(1, True), (1, True), (3, False)]


def test_keys_that_could_not_be_cast_keep_their_rows_apart(tmp_path):
    table = Table(tmp_path, key=["v"])
    unread = [(0, "v", "A1"), (1, "v", "A2"), (2, "v", "A2")]
    assert table.write(table.rows(1, [("a", None)] * 3, unread=unread)).counts == {1: Counts(suspect=2, duplicates=1)}


def test_lists_and_decimals_are_compared_by_value(tmp_path):
    table = Table(tmp_path, key=["k"])
    one = table.rows(1, {"k": [Decimal("1.5"), Decimal("2.0")], "v": [["a", "b"], ["a", "b"]]})
    other = table.rows(2, {"v": [["a", "b"], ["ab"]], "k": [Decimal("1.500"), Decimal("2.000")]})
    table.write(one, other, types={"k": "decimal", "v": "list<string>"})
    assert table.visible("k", "_conflict") == [(Decimal("1.5"), False), (2, True), (2, True)]


def test_only_the_named_fresh_walks_are_taken_from_each_file(tmp_path):
    table = Table(tmp_path)
    older = table.stage(pl.concat([table.rows(walk, [("older", walk)]) for walk in (1, 2, 3)]))
    newer = table.stage(table.rows(2, [("newer", 2)]).with_columns(_cursor=pl.lit("x")))
    written = write_table(tmp_path, table.source, {older: [1, 3], newer: [2]}, {1: "", 2: "", 4: ""}, [], TYPES)
    assert table.visible("k", "v") == [("older", 1), ("newer", 2)]
    assert written.counts == {1: Counts(sound=1), 2: Counts(sound=1), 4: Counts()}
    assert "_cursor" not in table.read().columns


@pytest.mark.parametrize("types", [{}, {"k": "string", "n": "decimal", "tags": "list<date>"}])
def test_no_rows_make_an_empty_table_with_all_of_its_columns(tmp_path, types):
    table = Table(tmp_path, key=["k"])
    written = table.write(types=types)
    assert (written.rows, written.collected_to, written.filled) == (0, None, dict.fromkeys(types, 0))
    assert table.read().columns[: len(types) + 1] == [*types, "_partition"]
    assert table.read().columns[-2:] == ["_conflict", "_duplicate"]


def test_fields_come_and_go_with_the_types(tmp_path):
    table = Table(tmp_path)
    table.write(table.rows(1, [("a", 1)]))
    written = table.write(table.rows(2, {"k": ["b"], "w": [True]}, "other"), types={"w": "bool", "k": "string"})
    assert table.read().columns[:3] == ["w", "k", "_partition"]
    assert (table.visible("w", "k"), written.filled) == ([(None, "a"), (True, "b")], {"w": 1, "k": 2})


@pytest.mark.parametrize(
    ("old", "value", "new", "converted"),
    [
        ("int", 7, "float", 7.0),
        ("int", 2**62 + 1, "decimal", Decimal(2**62 + 1)),
        ("int", 7, "string", "7"),
        ("int", 7, "list<int>", [7]),
        ("float", 7.0, "int", 7),
        ("float", 0.125, "decimal", Decimal("0.125")),
        ("float", 1.5e-9, "decimal", Decimal("1.5e-9")),
        ("decimal", Decimal("0.1"), "float", 0.1),
        ("bool", True, "string", "true"),
        ("string", "12", "int", 12),
        ("string", None, "datetime", None),
        ("string", None, "list<bool>", None),
        ("date", date(2024, 1, 2), "datetime", datetime(2024, 1, 1, 16, tzinfo=UTC)),
        ("list<int>", [1, None], "list<float>", [1.0, None]),
        ("list<int>", [1], "int", 1),
    ],
)
def test_stored_values_take_a_new_type_that_holds_them(tmp_path, old, value, new, converted):
    table = Table(tmp_path, timezone="Asia/Shanghai")
    table.write(table.rows(1, {"x": [value, None]}), types={"x": old})
    table.write(types={"x": new})
    assert table.visible("x") == [(converted,), (None,)]


@pytest.mark.parametrize(
    ("old", "value", "new"),
    [
        ("int", 2**53 + 1, "float"),
        ("int", 20240101, "date"),
        ("int", 2, "bool"),
        ("float", 1.5, "int"),
        ("decimal", Decimal("1.5"), "int"),
        ("decimal", Decimal("0.12345678901234567891"), "float"),
        ("string", "007", "int"),
        ("string", "1.250", "float"),
        ("datetime", START + timedelta(hours=1), "date"),
        ("list<int>", [1, 2], "int"),
        ("list<int>", [1, 2], "string"),
        ("list<float>", [1.5], "list<int>"),
    ],
)
def test_a_type_that_would_change_a_stored_value_is_refused_unless_the_row_is_dropped(tmp_path, old, value, new):
    table = Table(tmp_path)
    table.write(table.rows(1, {"x": [value]}), types={"x": old})
    with pytest.raises(SourceError, match=r'field "x".*--replay'):
        table.write(types={"x": new})
    assert table.visible("x") == [(value,)]
    assert table.write(dropped=[1], types={"x": new}).rows == 0


def test_decimals_too_wide_to_share_a_column_are_refused(tmp_path):
    table = Table(tmp_path)
    large, fine = table.rows(1, {"x": [Decimal(10**30)]}), table.rows(2, {"x": [Decimal("1e-20")]})
    with pytest.raises(SourceError, match='field "x"'):
        table.write(large, fine, types={"x": "decimal"})


def test_the_digest_follows_the_content_alone(tmp_path):
    table, walks = Table(tmp_path), count(1)

    def content(records, types=TYPES, **more):
        walk = next(walks)
        return table.write(table.rows(walk, records, **more), dropped=range(walk), types=types).content

    rows = [("a", 1), ("b", 2), (None, None)]
    assert content(rows) == content(rows[::-1])
    others = [
        content(rows),
        content([("a", 2), ("b", 1), (None, None)]),
        content([("a", 1), ("b", 2), ("", None)]),
        content([("a", 1), ("b", 2), (None, 0)]),
        content([*rows, rows[0], rows[0]]),
        content([*rows, rows[1], rows[1]]),
        content(rows, unread=[(2, "v", "x")]),
        content(rows, unread=[(2, "v", "y")]),
        content(rows, {"k": "url", "v": "int"}),
    ]
    assert len(set(others)) == len(others)
    ten, padded, one = (content({"x": [Decimal(text)]}, {"x": "decimal"}) for text in ("10", "10.00", "1"))
    assert ten == padded != one


def test_the_figures_of_a_table_do_not_depend_on_how_its_rows_were_batched(tmp_path):
    table = Table(tmp_path, {"name": "k"}, {"name": "v", "type": "int", "max": "5"}, key=["k"])
    records = [("a", 7), ("b", 1), ("b", 2), ("c", None), ("a", 7), ("d", 8)]
    rows = table.rows(1, records, unread=[(3, "v", "three")])
    whole, apart = table.write(rows), table.write(*rows.reverse().iter_slices(1))
    assert (whole.rules["v_max"].failed, whole.rules["unique"].failed, whole.filled) == (2, 2, {"k": 5, "v": 4})
    assert apart == whole


def test_each_rule_counts_the_visible_rows_that_fail_it(tmp_path):
    fields = {"name": "k"}, {"name": "v", "type": "int", "max": "5"}
    table = Table(tmp_path, *fields, key=["k"], checks=["v <> 7"])
    rows = table.rows(1, [("a", 7), ("a", 7), ("b", 8), ("c", None), (None, 1)], unread=[(3, "v", "three")])
    written = table.write(rows)
    assert {id: rule.failed for id, rule in written.rules.items()} == {"types": 1, "v_max": 2, "k_key": 1, "check_1": 1}
    assert set(written.rules["v_max"].examples) == {"v: 7 is above the max of 5", "v: 8 is above the max of 5"}
    assert written.counts == {1: Counts(sound=1, suspect=3, duplicates=1)}


@pytest.mark.parametrize(
    ("config", "page", "known"),
    [
        ({"key": ["k"]}, [("a", 9), ("b", 9)], True),
        ({"key": ["k"]}, [("a", 1), ("c", 1)], False),
        ({"key": ["k"]}, [("A.", 1)], False),
        ({"key": ["k"], "duplicates": {"match": "loose"}}, [("A.", 1)], True),
        ({"key": ["k"]}, [(None, 3)], True),
        ({"key": ["k"]}, [(None, 4)], False),
        ({"key": ["k"]}, [], False),
        ({}, [("a", 1), ("b", None)], True),
        ({}, [("a", 2)], False),
        ({}, {"v": [1.0], "k": ["a"]}, True),
        ({}, {"k": ["a"], "v": [1.5]}, False),
        ({}, {"k": ["a"], "v": [1], "w": ["new"]}, False),
        ({"key": ["k"]}, {"k": ["a"], "v": ["text"]}, True),
    ],
)
def test_a_page_is_known_when_all_of_its_rows_are_stored(tmp_path, config, page, known):
    table = Table(tmp_path, mode="merge", **config)
    assert not stored_keys(tmp_path, table.source)(table.rows(2, page))
    table.write(table.rows(1, [("a", 1), ("b", None), (None, 3)]))
    assert stored_keys(tmp_path, table.source)(table.rows(2, page)) == known
