import pytest
import yaml

from seed_assets.drafting import adding


@pytest.fixture
def add(folder):
    """Drafts the source `drafted`, and gives its config."""

    def drafted(url, **options):
        proposal = adding.propose(adding.project_at(folder.root), url, "drafted", **options)
        adding.write(folder.root, proposal)
        return yaml.safe_load(proposal.text)

    return drafted


@pytest.fixture
def collected(folder):
    """Runs `drafted`, and gives the answer to a query of it."""

    def rows(columns="count(*)", rest=""):
        result = folder.collect("drafted")
        assert (result.status, result.error, result.counts.suspect) == ("ok", None, 0)
        return folder.rows(f"SELECT {columns} FROM sources.drafted {rest}")

    return rows
