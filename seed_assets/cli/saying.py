"""The log of a command that runs for long, on its console."""

import logging
from collections.abc import Callable


class Saying(logging.Handler):
    def __init__(self, say: Callable[[str], None], verbose: bool) -> None:
        super().__init__(logging.INFO if verbose else logging.ERROR)
        self._say, self._verbose = say, verbose

    def emit(self, record: logging.LogRecord) -> None:
        self._say(self.format(record) if self._verbose else record.getMessage().strip().partition("\n")[0])
