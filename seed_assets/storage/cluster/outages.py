"""How long a server that does not answer is waited for."""

import logging
import time

from seed_assets.config.secrets import redact
from seed_assets.errors import ClusterError

PATIENCE = 600.0
FIRST_PATIENCE = 10.0  # for a server that has never answered: its address may be wrong
_NOTICED_AFTER = 3.0

reached: set[str] = set()
_is_patient = False


def be_patient() -> None:
    """For a process that nobody is waiting in front of, which may well start during an outage."""
    global _is_patient
    _is_patient = True


class Outage:
    """The failures of one call."""

    def __init__(self, server: str, url: str, patience: float | None = None) -> None:
        self._server, self._url, self._patience = server, url, patience
        self._since: float | None = None
        self._is_noticed = False

    def wait(self, error: Exception) -> None:
        """Returns when it is time to try again, or gives up."""
        self._since = self._since or time.monotonic()
        lasted, patience = time.monotonic() - self._since, self._patience
        if patience is None:
            patience = PATIENCE if _is_patient or self._url in reached else FIRST_PATIENCE
        if lasted >= patience:
            raise self.failure(f"has not answered for {lasted:.0f} s", error) from None
        if lasted >= _NOTICED_AFTER and not self._is_noticed:
            self._is_noticed = True
            logging.getLogger("seed_assets").warning("Waiting for %s: %s", self._server, _cause(error))
        time.sleep(min(0.02 + lasted / 4, 1))

    def failure(self, what: str, error: Exception) -> ClusterError:
        return ClusterError(f"{self._server} {what}: {_cause(error)}; check `cluster.{self._server.lower()}`")


def _cause(error: Exception) -> str:
    return redact(str(error).strip().partition("\n")[0])
