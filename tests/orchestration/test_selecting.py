import pytest

from seed_assets.errors import ConfigError
from seed_assets.orchestration import capacity, selecting
from seed_assets.orchestration.selecting import Request
from seed_assets.orchestration.workers.tasks import is_under_pressure
from seed_assets.storage import locks
from seed_assets.storage.status import read_status

JANUARY = {"by": "day", "start": "2024-01-01", "end": "2024-01-31"}


@pytest.fixture
def project(folder):
    folder.csv("cities", "city\nOslo\n")
    folder.source("air", "api", "http://127.0.0.1:9/{value}", partition={"values": {"from": "cities", "key": "city"}})
    folder.source("rain", "file", "{start}.csv", partition=JANUARY, priority=5, target_dataset="wet")
    folder.csv("other", "city\nRome\n")
    folder.dataset("weather", join={"sources": ["air", "wet"], "key": "city"})
    folder.dataset("digest", sql="SELECT * FROM weather", key="city")
    return folder.load()


@pytest.mark.parametrize(
    ("names", "sources", "datasets"),
    [
        ([], ["rain", "cities", "other", "air"], ["wet", "weather", "digest"]),
        (["weather"], ["rain", "cities", "air"], ["wet", "weather"]),
        (["rain"], ["rain"], ["wet", "weather", "digest"]),
        (["air"], ["cities", "air"], ["weather", "digest"]),
        (["other", "wet"], ["rain", "other"], ["wet"]),
    ],
)
def test_a_dataset_brings_its_inputs_and_a_source_what_is_built_on_it(project, names, sources, datasets):
    chosen_sources, chosen_datasets = selecting.select(project, names)
    assert [source.id for source in chosen_sources] == sources
    assert [dataset.name for dataset in chosen_datasets] == datasets


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        (Request(["rian"]), 'did you mean "rain"'),
        (Request(["rain"], ["2024-02-01"]), 'from "2024-01-01" to "2024-01-31"'),
        (Request(["other"], ["x"]), 'no source has a partition "x"'),
        (Request(["rain"], first="2025-01-01"), "no partition lies in the range"),
        (Request(["rain"], first="soon"), "need a date"),
        (Request(["other"], last="2024-01-01"), "partitioned by date or by id"),
    ],
)
def test_a_request_that_selects_nothing_is_refused(project, asked, said):
    with pytest.raises(ConfigError, match=said):
        selecting.check(project, selecting.select(project, asked.names)[0], asked)


def test_only_what_is_due_gets_a_run_unless_it_is_asked_for_by_name(folder, project):
    rain, span = project.sources["rain"], Request(first="2024-01-01", last="2024-01-03")
    folder.write("2024-01-02.csv", "city\nOslo\n")
    folder.collect("rain", ["2024-01-02"])
    assert selecting.work_of(project, rain, span) == ["2024-01-01", "2024-01-03"]
    assert selecting.work_of(project, rain, Request(first="2024-01-02", last="2024-01-02")) is None
    assert selecting.work_of(project, rain, Request(partitions=["2024-01-02"])) == ["2024-01-02"]


def test_only_a_large_job_is_shared(folder, project):
    folder.write("config/settings.yaml", "workers: 3\n")
    project = folder.load()
    counts = [capacity.shares(project, project.sources["rain"], ["key"] * size) for size in (1, 9, 40, 4000)]
    assert counts == [0, 0, 2, 3]


def test_a_step_takes_one_of_the_seats(folder):
    folder.csv("rows", "id\n1\n")
    folder.write("config/settings.yaml", "workers: 2\n")
    with locks.holding(folder.root, "worker-2"):
        with capacity.seat(folder.load()):
            assert capacity.is_held(folder.root, "worker-1")
        assert not capacity.is_held(folder.root, "worker-1")


@pytest.mark.parametrize(
    ("used", "allowed", "free", "already", "expected"),
    [
        (50, 100, 0.5, False, False),
        (85, 100, 0.5, False, True),
        (75, 100, 0.5, False, False),
        (75, 100, 0.5, True, True),
        (10**12, None, 0.5, False, False),
        (1, None, 0.05, False, True),
    ],
)
def test_memory_pressure_is_the_projects_or_the_machines(used, allowed, free, already, expected):
    assert is_under_pressure(used, allowed, free, already) == expected


@pytest.mark.parametrize(
    "mistake",
    [
        {"partition": {"by": "day", "start": "2023-12-31", "end": "2024-01-03"}},
        {"parse_rule": {"fields": [{"name": "v", "selector": "absent"}]}},
    ],
)
def test_a_source_is_ok_again_once_a_mistake_is_undone_although_nothing_is_left_to_fetch(folder, mistake):
    def status_after_run(**config):
        days = {"by": "day", "start": "2024-01-01", "end": "2024-01-03"}
        folder.source("s", "file", "{start}.csv", **{"partition": days} | config)
        if keys := work():
            folder.collect("s", keys)
        return read_status(folder.root, "s").status

    def work():
        project = folder.load()
        return selecting.work_of(project, project.sources["s"], Request())

    for day in (1, 2, 3):
        folder.write(f"2024-01-0{day}.csv", "v\n1\n")
    assert status_after_run() == "ok" != status_after_run(**mistake)
    assert (status_after_run(), work()) == ("ok", None)
