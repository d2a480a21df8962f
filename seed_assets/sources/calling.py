"""A `python` source: the records that a project's function gives are archived as JSON Lines, and read like a reply."""

import asyncio
import dataclasses
import inspect
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from seed_assets.config.functions import Function
from seed_assets.fetching.bodies import IN_MEMORY
from seed_assets.fetching.messages import Request, Response
from seed_assets.sources.calls import call_to, headers_of
from seed_assets.sources.live_replies import Line, LiveReplies
from seed_assets.storage import paths
from seed_assets.storage.archive_index import Entry
from seed_assets.storage.walks import Walk


def live_replies(line: Line, walk: Walk, values: Mapping[str, object]) -> LiveReplies:
    source = line.source
    if not source.function:
        return LiveReplies(line, walk, headers_of(source, values))
    params = call_to(source, walk, "", values).params or {}
    return _Called(
        line, walk, source.function, {name: texts if texts[1:] else texts[0] for name, texts in params.items()}
    )


class _Called(LiveReplies):
    def __init__(self, line: Line, walk: Walk, function: Function, arguments: Mapping[str, object]) -> None:
        super().__init__(line, walk, {})
        self._function, self._arguments = function, arguments

    async def _fetch(self, request: Request, blank: Entry) -> Response:
        if request.url != self._function.file:  # a detail page, or a file in the inbox
            return await super()._fetch(request, blank)
        # The function is called on this thread, one partition at a time, so it need not be safe for threads.
        await asyncio.sleep(0)
        spool, began = paths.spool_dir(self._line.root) / uuid.uuid4().hex, time.time()
        try:
            self._write(spool)
            size = spool.stat().st_size
            body = spool if size > IN_MEMORY else spool.read_bytes()
        except BaseException:
            spool.unlink(missing_ok=True)
            raise
        if body is not spool:
            spool.unlink()
        self._walk.requests += 1
        self._line.progress.requests += 1
        headers, latency = {"content-type": "application/x-ndjson"}, (time.time() - began) * 1000
        return Response(str(self._function), 200 if size else 204, began, latency, headers, body, body is spool)

    def _write(self, spool: Path) -> None:
        spool.parent.mkdir(parents=True, exist_ok=True)
        with spool.open("wb") as file, self._function.at_home():
            file.writelines(self._lines())

    def _lines(self) -> Iterator[bytes]:
        function, encoder = self._function.load(), msgspec.json.Encoder(decimal_format="number", enc_hook=_plain)
        try:
            for record in _records(function(**self._arguments)):
                yield encoder.encode(record) + b"\n"
        except (Exception, SystemExit) as error:
            raise self._function.failure(error) from None


def _records(given: Any) -> Iterator[object]:
    """A record, a polars or pandas frame, or any iterable of these."""
    if isinstance(given, pl.DataFrame):
        yield from given.iter_rows(named=True)
    elif hasattr(given, "to_dict") and hasattr(given, "columns"):
        yield from given.to_dict("records")
    elif isinstance(given, Mapping):
        yield dict(given)
    elif dataclasses.is_dataclass(given) and not isinstance(given, type):
        yield given
    elif hasattr(given, "_asdict"):
        yield given._asdict()
    elif inspect.iscoroutine(given):
        given.close()
        raise TypeError("it must be a plain `def`, and not an `async def`")
    elif isinstance(given, Iterable) and not isinstance(given, str | bytes):
        for part in given:
            yield from _records(part)
    else:
        raise TypeError(f"it must return or yield dicts or data frames, not {type(given).__name__}")


def _plain(value: Any) -> object:
    """For the scalars of pandas and numpy."""
    if value is not None and str(value) in ("NaT", "<NA>"):
        return None
    for method in ("isoformat", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"a value of the type {type(value).__name__} cannot be stored; turn it into text or a number")
