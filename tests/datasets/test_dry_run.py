import pytest

from tests.support.datasets import built, store
from tests.support.folder import fields

ROWS = "k,v\n1,a\n2,b\n3,c\n3,d\n4,\n"
CONFLICT = "    k=3: the key (k) is not unique: different rows share 3"


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        ({}, {"where": "k <> 2"}, ["  1 row would be removed", '    k=2, v="b"']),
        ({"where": "k <> 2"}, {}, ["  1 row would be added", '    k=2, v="b"']),
        ({}, {"key": "k"}, ["  2 rows would turn suspect", CONFLICT, CONFLICT]),
        (
            {"key": "k"},
            {"key": "k", "duplicates": {"keep": "last"}},
            ["  1 row would be removed", '    k=3, v="c"', "  1 row would turn sound", "    k=3"],
        ),
        ({}, {"parse_rule": {"fields": fields(k="float", v="string")}}, ["  field k would turn from int to float"]),
        (
            {"key": "v", "where": "k = 1"},
            {"key": "v", "where": "k = 1", "parse_rule": {"fields": fields(k="int", v={"case": "upper"})}},
            ["  v: 1 cell would change", '    v="A": "a" -> "A"'],
        ),
    ],
)
def test_an_edit_shows_as_the_rows_and_cells_that_it_changes(folder, before, after, told):
    store(folder, "s", ROWS, **before)
    folder.csv("s", ROWS, **after)
    assert folder.dry_run().splitlines() == ["source s:", *told]


def test_datasets_show_their_own_edits_and_those_of_their_inputs_and_nothing_is_written(folder):
    def files():
        return {path: path.read_bytes() for path in folder.root.glob("data/[cro]*/**/*") if path.is_file()}

    store(folder, "s", "k,v\n1,2\n2,\n3,3\n", key="k", target_dataset="d")
    folder.build("d")
    built(folder, "total", sql="SELECT sum(v) AS v, INTERVAL 1 DAY AS span FROM d")
    stored = files()
    assert folder.dry_run().count("nothing would change") == 3
    folder.dataset("d", impute={"numeric": "mean"})
    told = folder.dry_run()
    assert "k=2: null -> 2.5" in told and "v=7.5, span=1 day" in told
    folder.dataset("d", checks=["w > 1"])
    assert "dataset d:\n  would fail" in folder.dry_run()
    assert files() == stored
