import pytest

from seed_assets.orchestration.workers.memory import free_share, free_shares_of_groups

V2 = {"memory.max": "1000", "memory.high": "max", "memory.current": "990", "memory.stat": "anon 9\ninactive_file 40"}
V1 = {"memory.limit_in_bytes": "1000", "memory.usage_in_bytes": "990", "memory.stat": "total_active_file 40"}


@pytest.mark.parametrize(
    ("membership", "group", "files", "shares"),
    [
        ("0::/", "", V2, [0.05]),
        ("0::/pod/app", "pod", V2, [0.05]),
        ("0::/app", "app", V2 | {"memory.max": "1900", "memory.high": "1000"}, [0.5, 0.05]),
        ("0::/", "", V2 | {"memory.max": "max"}, []),
        ("5:cpu,cpuacct:/docker/a1\n4:memory:/docker/a1\n0::/", "memory", V1, [0.05]),
    ],
)
def test_a_containers_limit_counts_without_the_cache_that_can_be_dropped(folder, membership, group, files, shares):
    folder.write("proc/self/cgroup", membership + "\n")
    for name, content in files.items():
        folder.write(f"sys/fs/cgroup/{group}/{name}", content + "\n")
    assert list(free_shares_of_groups(folder.root)) == pytest.approx(shares)


def test_a_system_without_groups_has_the_machines_memory(folder):
    assert list(free_shares_of_groups(folder.root)) == []
    assert 0 < free_share() <= 1
