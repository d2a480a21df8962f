import shutil

from click.testing import CliRunner

from seed_assets.cli.main import main


def prune(folder, *words):
    return (
        CliRunner().invoke(main, ["prune", *words], env={"SEED_HOME": str(folder.root)}, catch_exceptions=False).output
    )


def files(folder, pattern):
    return len(list(folder.root.glob(pattern)))


def test_replaced_replies_and_old_outputs_go_and_every_row_still_replays(folder):
    for value in "abcb":
        folder.csv("s", f"id,v\n1,{value}\n", target_dataset="d")
        folder.collect("s")
        folder.build("d")
    folder.write("data/output/d/mine.txt", "notes")
    assert "0 files" in prune(folder, "--older-than", "1d")
    assert "Would remove 16 files" in prune(folder, "--dry-run")
    assert files(folder, "data/raw/s/*") == 4
    prune(folder)
    # The last fetch, and the second, which holds its body.
    assert (files(folder, "data/raw/s/*"), files(folder, "data/output/d/*")) == (2, 5)
    assert folder.collect("s", mode="replay").status == "ok"
    assert folder.values("SELECT v FROM sources.s") == ["b"]


def test_merged_history_stays_for_as_long_as_a_row_comes_from_it(folder):
    for rows in ("1,a\n", "2,b\n", "2,c\n"):
        folder.csv("s", "id,v\n" + rows, key="id", mode="merge")
        folder.collect("s")
    prune(folder)
    assert files(folder, "data/raw/s/*") == 2
    assert folder.collect("s", mode="replay").warnings == ()
    assert folder.values("SELECT v FROM sources.s ORDER BY id") == ["a", "c"]


def test_a_body_that_was_pruned_is_archived_again_when_it_comes_back(folder):
    for value in "aba":
        folder.csv("s", f"id,v\n1,{value}\n")
        folder.collect("s")
        prune(folder)
    assert folder.collect("s", mode="replay").status == "ok"
    assert folder.values("SELECT v FROM sources.s") == ["a"]


def test_the_replies_behind_stored_rows_stay_even_if_the_state_was_lost(folder):
    folder.csv("s", "k\n1\n")
    folder.collect("s")
    shutil.rmtree(folder.root / "data/state")
    assert "Removed 0 files" in prune(folder)
