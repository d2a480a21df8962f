from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from seed_assets.checks.quality import freshness
from seed_assets.storage.status import read_status, write_status
from tests.support.datasets import built, store
from tests.support.folder import fields


def test_the_score_is_the_product_of_the_four_shares(folder):
    rule = {"fields": fields(k="int", v={"type": "int", "max": 9}, note={"optional": True})}
    rows = "k,v,note\n1,1,\n1,1,\n2,,\n3,three,\n4,99,\n"
    store(folder, "a", rows, parse_rule=rule, key=["k"], target_dataset="d")
    result = folder.build("d")
    shares = {"completeness": 4 / 6, "validity": 3 / 4 * 11 / 12, "uniqueness": 4 / 5, "freshness": 1}
    assert result.shares == pytest.approx(shares, abs=1e-6)
    assert result.quality == pytest.approx(4 / 6 * 3 / 4 * 11 / 12 * 4 / 5, abs=1e-5)
    assert built(folder, "d", impute={"numeric": "mean"}).shares == result.shares


@pytest.mark.parametrize(("hours", "share"), [(1, 1), (25, 1), (36, 1), (72, 0.5)])
def test_freshness_falls_once_a_run_is_half_a_period_late(folder, hours, share):
    folder.csv("a", "v\n1\n", schedule="daily 08:00")
    ran = datetime(2024, 1, 1, 8, tzinfo=UTC)
    assert freshness(folder.load().sources["a"], ran, ran + timedelta(hours=hours)) == share


@pytest.mark.parametrize(("end", "fresh"), [("2023-12-31", True), ("2024-01-01", False)])
def test_a_source_that_was_collected_after_its_last_day_never_gets_stale(folder, end, fresh):
    folder.source(
        "a", "file", "{start}.csv", schedule="hourly", partition={"by": "day", "start": "2023-12-01", "end": end}
    )
    ran = datetime(2024, 1, 1, 8, tzinfo=UTC)
    assert (freshness(folder.load().sources["a"], ran, ran + timedelta(days=9)) == 1) == fresh


def test_the_score_recovers_when_a_late_source_is_collected_unchanged(folder):
    store(folder, "a", "v\n1\n", schedule="hourly", target_dataset="d")
    long_ago = datetime.now(UTC) - timedelta(days=9)
    write_status(folder.root, "a", msgspec.structs.replace(read_status(folder.root, "a"), succeeded_at=long_ago))
    assert folder.build("d").quality < 0.01
    assert not folder.build("d").changed
    folder.collect("a")
    assert folder.build("d").quality == 1
