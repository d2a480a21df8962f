import json
import subprocess
import threading
import time

from seed_assets.storage import heartbeats
from seed_assets.storage.frontier.opening import open_frontier
from tests.support.crawls import TITLE, asked_once, page, serve, titles
from tests.support.fleet import eventually
from tests.support.folder import BIN


def test_the_workers_of_a_run_share_a_crawl_and_outlast_a_pause(folder, site):
    def home(_):
        with open_frontier(folder.root, "pages") as frontier:
            frontier.pause(True)
        return page("home", *(f"/p?n={n}" for n in range(200)))

    def slow_until_shared(visit):
        if [beat.requests > 0 for beat in heartbeats.read_all(folder.root)] == [True, True]:
            shared.set()
        shared.wait(1)
        return page(visit.query["n"])

    shared = threading.Event()
    site.page("/p", slow_until_shared)
    serve(site, island="")
    folder.source("pages", "crawl", site.page("/", home), parse_rule=TITLE)
    command = [BIN / "seed", "run", "--json", "--workers", "2"]
    with subprocess.Popen(command, cwd=folder.root, env=folder.env, stdout=subprocess.PIPE) as run:
        try:
            with open_frontier(folder.root, "pages") as frontier:
                while not ((standing := frontier.standing()).paused and len(standing.workers) == 2):
                    assert run.poll() is None
                    time.sleep(0.05)
            paused_at = time.time()
            folder.seed("crawl", "push", "pages", "/island")
            eventually(lambda: [beat.at > paused_at for beat in heartbeats.read_all(folder.root)] == [True, True])
            folder.seed("crawl", "resume", "pages")
            result = json.loads(run.communicate(timeout=120)[0])["sources"]["pages"]
        finally:
            run.kill()
    assert (result["status"], result["requests"], len(titles(folder))) == ("ok", 202, 202)
    assert asked_once(site)
    manifests = [json.loads(path.read_bytes()) for path in folder.root.rglob("manifests/*.json")]
    assert len({manifest["worker"] for manifest in manifests}) == 2
