import pytest

from tests.support.publishing import Shop
from tests.support.served import Served


@pytest.fixture
def served(folder):
    with Served(folder) as server:
        yield server


@pytest.fixture
def shop(folder):
    """Its dataset `goods`, from the source `till`, is owned by buyers and seen by sales."""
    return Shop(folder)


@pytest.fixture
def admin(served):
    return served.client("ops", "admin")


@pytest.fixture
def owner(served):
    return served.client("buyers", "publisher")


@pytest.fixture
def reader(served):
    return served.client("sales")
