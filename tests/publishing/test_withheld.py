import json

import pytest

from seed_assets.publishing import releasing, versions
from seed_assets.publishing.shipping import ship
from tests.support.datasets import store
from tests.support.folder import fields

RULE = {"fields": fields(id="int", shop="string", price={"type": "int", "min": 0})}
BEFORE = "id,shop,price\n1,a,3\n2,b,5\n3,c,1\n4,a,2\n"
AFTER = "id,shop,price\n1,a,3\n2,b,-5\n4,a,2\n"
PUBLISH = {"publish": {"max_shrink": 1}}


def published(folder, rows):
    store(folder, "till", rows, key="id", parse_rule=RULE)
    project = folder.load()
    results = {name: folder.build(name) for name in project.datasets}
    assert [result.error for result in results.values()] == [None] * len(results)
    return ship(project, project.datasets["goods"], results["goods"])


def gone(folder, version):
    delta = json.loads(versions.delta_path(folder.root, version.meta).read_text())
    return [[value for key in delta[part] for value in key.values()] for part in ("withheld", "deleted")]


@pytest.mark.parametrize(
    ("sql", "key", "expected"),
    [
        ("SELECT id AS item, price FROM till", "item", [[2], [3]]),
        ("SELECT id AS item FROM sources.till WHERE NOT _suspect", "item", [[2], [3]]),
        ("SELECT upper(shop) AS s, sum(price) AS total FROM till GROUP BY ALL", "s", [["B"], ["C"]]),
        ("SELECT id, price FROM till WHERE price > 0", "id", [[2], [3]]),
        ("SELECT id AS item, ln(price) AS x FROM till WHERE price > 0;", "item", [[2], [3]]),
        ("WITH t AS (FROM till WHERE price > 0) SELECT 'no. ' || id AS n FROM t", "n", [["no. 2"], ["no. 3"]]),
        ("SELECT id, ln(price) AS x FROM till", "id", [[2], [3]]),
        ("SELECT shop FROM till", [], [["b"], ["c"]]),
    ],
)
def test_a_row_that_a_query_no_longer_sees_is_withheld(folder, sql, key, expected):
    folder.dataset("goods", sql=sql, key=key, **PUBLISH)
    published(folder, BEFORE)
    version = published(folder, AFTER)
    assert gone(folder, version) == expected
    assert folder.rows("SELECT count(*), bool_or(_suspect) FROM goods") == [(version.meta.rows, False)]
    assert published(folder, BEFORE).meta.changes.added == 2
    assert gone(folder, published(folder, AFTER.replace("2,b,-5\n", "")))[0] == []


@pytest.mark.parametrize(
    "recipe",
    [
        {"sql": "SELECT item + 0 AS n FROM middle", "key": "n"},
        {"join": {"sources": ["middle", "names"], "key": "item", "how": "inner"}},
    ],
)
def test_it_is_withheld_further_down_too(folder, recipe):
    store(folder, "names", "item,name\n1,w\n2,x\n3,y\n4,z\n", key="item")
    folder.dataset("middle", sql="SELECT id AS item, price FROM till", key="item")
    folder.dataset("goods", **recipe, **PUBLISH)
    published(folder, BEFORE)
    assert gone(folder, published(folder, AFTER)) == [[2], [3]]


def test_a_sound_row_that_the_query_now_filters_out_is_deleted(folder):
    folder.dataset("goods", sql="SELECT id AS item FROM till WHERE price > 0", key="item", **PUBLISH)
    published(folder, BEFORE)
    assert gone(folder, published(folder, AFTER + "3,c,0\n")) == [[2], [3]]


def test_it_is_still_withheld_when_a_held_version_is_released(folder):
    folder.dataset("goods", sql="FROM till", key="id", publish={"max_shrink": 0.1})
    published(folder, BEFORE)
    assert published(folder, AFTER).state == "held"
    assert gone(folder, releasing.release(folder.load(), "goods")) == [[2], [3]]
