"""The workers, sources and datasets that a caller may know of, as their stored files describe them."""

from typing import Any

from seed_assets.orchestration.overview import overview
from seed_assets.server import runs
from seed_assets.server.permissions import Caller


def status(caller: Caller) -> dict[str, Any]:
    whole = overview(caller.project)
    sources = caller.states_of_sources(whole["sources"])
    datasets = caller.states_of(whole["datasets"])
    assets = {*(f"sources/{id}" for id in sources), *(f"datasets/{name}" for name in datasets)}
    return {
        "cluster": whole["cluster"] if caller.is_admin else None,
        "workers": [beat for beat in whole["workers"] if caller.is_admin or beat.asset in assets],
        "sources": sources,
        "datasets": datasets,
        "runs": runs.recent(caller),
        "config_errors": whole["config_errors"] if caller.is_admin else [],
    }
