"""Sends the events and alerts of a run, which never fails for their sake."""

import sqlite3

from seed_assets.config.project import Project
from seed_assets.errors import SeedError
from seed_assets.orchestration import outcomes


def deliver(project: Project, retry_before: float = 0.0) -> tuple[str, ...]:
    """Gives a line for whatever is still waiting."""
    from seed_assets.publishing.delivery import drain

    try:
        return tuple(drain(project, retry_before))
    except (OSError, sqlite3.Error, SeedError) as error:
        return (f"events could not be sent: {outcomes.explain(error)}",)
