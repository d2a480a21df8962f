import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from seed_assets.errors import ConfigError, SourceError
from seed_assets.fetching.budgets.allowances import Allowances
from seed_assets.sources.collecting import collect
from seed_assets.sources.committing import commit
from seed_assets.sources.crawling import steering
from seed_assets.sources.progress import Progress
from tests.support.crawls import TITLE, asked, asked_once, page, serve, titles
from tests.support.folder import fields

# With small batches, so that a short crawl has stored some when it is killed.
WORKER = """
from seed_assets.config.loading import load_project
from seed_assets.sources import collecting, progress, staging
staging.BATCH_SECONDS = 0.05
project = load_project()
collecting.collect(project, project.sources["pages"], [""], "due", "first", progress.Progress(), (0, 2))
"""


def tree(site, size, before=lambda n: time.sleep(0.002)):
    def node(visit):
        n = int(visit.query["n"])
        before(n)
        return page(f"{n:03}", *(f"?n={child}" for child in (1, 2 * n, 2 * n + 1) if child <= size))

    return site.page("/p", node) + "?n=1"


def shared(folder, run="first", shares=(0, 1, 2), progresses=None):
    project = folder.load()
    job, progresses = (project, project.sources["pages"], [""], "due", run), progresses or [Progress() for _ in shares]
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda share, progress: collect(*job, progress, (share, 3)), shares, progresses))
    return commit(*job, Progress()), progresses


def test_the_shares_of_a_run_make_one_walk(folder, site):
    rule = {"fields": fields(title={"selector": "h1"}, kind={"value": "page"})}
    progresses = [Progress() for _ in range(3)]

    def slow_until_shared(n):
        time.sleep(0.002 if sum(progress.requests > 0 for progress in progresses) > 1 else 0.3)

    folder.source("pages", "crawl", tree(site, 200, slow_until_shared), parse_rule=rule, key="kind", concurrency=12)
    result, _ = shared(folder, progresses=progresses)
    assert sum(progress.requests > 0 for progress in progresses) > 1
    assert (result.status, result.requests, result.counts.suspect, result.counts.records) == ("ok", 200, 200, 200)
    assert asked_once(site)
    assert folder.collect("pages", mode="replay").counts == result.counts


def test_max_pages_is_exact_across_shares(folder, site):
    folder.source("pages", "crawl", tree(site, 200), parse_rule=TITLE, crawl={"max_pages": 77})
    assert shared(folder)[0].rows == len(asked(site)) == 77


@pytest.mark.parametrize(("run", "case"), [("first", None), ("second", None), ("second", "lower")])
def test_a_killed_worker_s_pages_are_taken_over_and_none_is_stored_twice(folder, site, run, case):
    reached, killed = threading.Event(), threading.Event()

    def before(n):
        if n >= 60 and not killed.is_set():
            time.sleep(0.01)
            if len(list(folder.root.rglob("manifests/*.json"))) > 1:
                reached.set()
            time.sleep(0 if reached.is_set() else 0.2)

    start = tree(site, 200, before)
    folder.source("pages", "crawl", start, parse_rule=TITLE, mode="replace")
    with subprocess.Popen([sys.executable, "-c", WORKER], cwd=folder.root, env=folder.env) as worker:
        reached.wait(60)
        worker.kill()
    killed.set()
    rule = {"fields": fields(title={"selector": "h1", "case": case})}
    folder.source("pages", "crawl", start, parse_rule=rule, mode="replace")
    result, _ = shared(folder, run, shares=(1, 2))
    assert (result.status, result.counts.records) == ("ok", 200)
    assert titles(folder) == [f"{n:03}" for n in range(1, 201)]
    assert Counter(asked(site))["/p?n=1"] == 1
    assert folder.collect("pages", mode="replay").counts.records == 200


def test_a_fault_in_cleaning_ends_every_share(folder, site):
    rule = {"fields": fields(title={"selector": "h1"}, bad={"expr": "error('no good')"})}
    folder.source("pages", "crawl", tree(site, 10**9), parse_rule=rule)
    result, _ = shared(folder)
    assert (result.status, "no good" in result.error) == ("failed", True)


def test_a_running_crawl_is_paused_given_urls_and_resumed(folder, site, other_site):
    folder.source("pages", "crawl", f"{site.url}/a", parse_rule=TITLE)
    project, paused = folder.load(), threading.Event()
    serve(site, b="", island="beyond", beyond="")
    site.page("/a", lambda _: (steering.pause(project, "pages", True), paused.set(), page("a", "b"))[2])
    with pytest.raises(SourceError, match="seed run pages"):
        steering.push(project, "pages", ["/island"])
    with ThreadPoolExecutor() as threads:
        running = threads.submit(folder.collect, "pages")
        paused.wait(30)
        try:
            assert "1 added, 1 seen already" in folder.seed("crawl", "push", "pages", "island", "/a").stdout
            with pytest.raises(ConfigError, match=r"crawl\.hosts"):
                steering.push(project, "pages", [other_site.url])
            assert asked(site) == ["/a"]
        finally:
            folder.seed("crawl", "resume", "pages")
    assert running.result().status == "ok"
    assert titles(folder) == ["a", "b", "beyond", "island"]


def test_a_crawl_s_budget_for_a_further_host_binds_other_sources(folder, site, other_site):
    folder.source("pages", "crawl", site.url, crawl={"hosts": other_site.url.removeprefix("http://")}, concurrency=1)
    folder.source("other", "api", other_site.url)
    project = folder.load()
    assert Allowances(project, project.sources["other"]).of("127.0.0.1", other_site.server_port).concurrency == 1
