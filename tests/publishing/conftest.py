import pytest

from tests.support.mailbox import Mailbox
from tests.support.publishing import Shop


@pytest.fixture
def shop(folder):
    return Shop(folder)


@pytest.fixture
def mailbox(shop):
    with Mailbox() as server:
        shop.settings(smtp=server.settings)
        yield server
