import time

import pytest

from seed_assets.sources import inbox


@pytest.fixture(autouse=True)
def short_wait(monkeypatch):
    monkeypatch.setattr(inbox, "QUIET_SECONDS", 0.5)


def arrived(folder):
    project = folder.load()
    return [path.name for path in inbox.arrived(project, project.sources["s"])]


def test_a_dropped_file_joins_the_sources_own_once_it_has_arrived(folder):
    folder.csv("s", "id\n1\n")
    folder.write("data/inbox/s/more.csv", "id\n2\n")
    for unfinished in ("big.csv.part", ".hidden.csv", "~$open.xlsx"):
        folder.write(f"data/inbox/s/{unfinished}", "id\n9\n")
    time.sleep(0.6)
    assert arrived(folder) == ["more.csv"]
    folder.collect("s")
    assert folder.values("SELECT id FROM sources.s ORDER BY id") == [1, 2]
    assert arrived(folder) == []


def test_a_run_waits_for_a_file_that_is_still_being_written(folder, monkeypatch):
    folder.source("s", "file", "data/inbox/s/*.csv")
    assert folder.collect("s").status == "ok"
    folder.write("data/inbox/s/slow.csv", "id\n1\n")
    seconds_to_wait, rest = inbox.seconds_to_wait, ["id\n1\n2\n", "id\n1\n2\n3\n"]

    def grows_while_the_run_waits(root, source):
        monkeypatch.setattr(inbox, "QUIET_SECONDS", 600 if rest else 0.01)
        if (seconds := seconds_to_wait(root, source)) and rest:
            folder.write("data/inbox/s/slow.csv", rest.pop(0))
        return min(seconds, 0.01)

    monkeypatch.setattr(inbox, "seconds_to_wait", grows_while_the_run_waits)
    assert folder.collect("s").rows == 3
