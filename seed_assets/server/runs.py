"""Starts `seed run` for a source in a process of its own, and keeps its state where any server can read it."""

import os
import secrets
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec
from pydantic import BaseModel, ConfigDict, Field

from seed_assets.config.secrets import redact
from seed_assets.publishing.audit import ACTOR_VARIABLE
from seed_assets.publishing.errors import Conflict, Invalid, NotFound
from seed_assets.server import state
from seed_assets.server.permissions import Caller
from seed_assets.storage import database

_BEAT_SECONDS, _LOST_AFTER = 5, 60
_MOST_OF_A_SOURCE, _MOST = 2, 8  # of a source, one at work and one waiting for it
_LISTED = 100

Report = dict[str, dict[str, dict[str, Any]]]

_children: dict[subprocess.Popen[bytes], threading.Thread] = {}


class Options(BaseModel):
    """As those of `seed run`."""

    model_config = ConfigDict(extra="forbid")

    partitions: list[str] = Field(default=[], max_length=1000)
    first: str | None = Field(default=None, alias="from")
    last: str | None = Field(default=None, alias="to")
    refresh: bool = False
    replay: bool = False

    def words(self) -> list[str]:
        valued = [*(("partition", key) for key in self.partitions), ("from", self.first), ("to", self.last)]
        flags = ["--refresh"] * self.refresh + ["--replay"] * self.replay
        return [f"--{option}={value}" for option, value in valued if value is not None] + flags


@dataclass(frozen=True)
class Run:
    id: str
    source: str
    state: str  # running, ok, failed or interrupted
    started_by: str
    started_at: datetime
    ended_at: datetime | None
    error: str | None
    sources: dict[str, dict[str, Any]]  # these two as `seed run --json` has them
    datasets: dict[str, dict[str, Any]]


def start(caller: Caller, source: str, options: Options | None = None) -> Run:
    options = options or Options()
    caller.source_to_run(source)
    if errors := caller.project.errors:
        shown = list(map(str, errors)) if caller.is_admin else ["an admin can see them in /api/status"]
        raise Conflict("\n".join(["nothing runs while the config has mistakes:", *shown]))
    if any("\0" in word or len(word) > 1000 for word in options.words()):
        raise Invalid("a partition, from or to takes up to 1,000 characters, none of them NUL")
    id, now = f"run_{secrets.token_hex(8)}", time.time()
    asked = options.model_dump(by_alias=True, exclude_defaults=True)
    with caller.doing("run", source, run=id, **asked), state.opened(caller.root) as db, database.transaction(db):
        query = "SELECT source FROM runs WHERE state = 'running' AND seen_at > ?"
        busy = [name for (name,) in db.execute(query, [now - _LOST_AFTER]).fetchall()]
        if busy.count(source) >= _MOST_OF_A_SOURCE:
            raise Conflict(f"{source} is running, and a further run is waiting for it already")
        if len(busy) >= _MOST:
            raise Conflict(f"{_MOST} runs are under way; try again when one has ended")
        row = [id, source, caller.token.name, now, now]
        db.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, 'running', NULL, NULL)", row)
        child = _spawn(caller, [*options.words(), "--", source])
    _children[child] = watcher = threading.Thread(target=_watch, args=(caller, id, child), daemon=True)
    watcher.start()
    return read(caller, id)


def read(caller: Caller, id: str) -> Run:
    with state.opened(caller.root) as db:
        row = db.execute("SELECT * FROM runs WHERE id = ?", [id]).fetchone()
    if not row or not caller.sees_source(row[1]):
        raise NotFound(f'there is no run "{id}"')
    return _as_seen_by(caller, row)


def recent(caller: Caller) -> list[Run]:
    with state.opened(caller.root) as db:
        rows = db.execute("SELECT * FROM runs ORDER BY started_at DESC LIMIT ?", [_LISTED]).fetchall()
    return [_as_seen_by(caller, row) for row in rows if caller.sees_source(row[1])]


def stop_all() -> None:
    """The next run of each source carries on from where its run was stopped."""
    running = _children.copy()
    for child in running:
        child.terminate()
    for watcher in running.values():
        watcher.join(20)


def _spawn(caller: Caller, words: list[str]) -> subprocess.Popen[bytes]:
    program = [sys.executable, "-P", "-c", "from seed_assets.cli.main import main; main(prog_name='seed')"]
    return subprocess.Popen(
        [*program, "run", "--json", *words],
        cwd=caller.root,
        env=os.environ
        | {"SEED_HOME": str(caller.root), ACTOR_VARIABLE: msgspec.json.encode(caller.token.actor).decode()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def _watch(caller: Caller, id: str, child: subprocess.Popen[bytes]) -> None:
    while True:
        try:
            output, said = child.communicate(timeout=_BEAT_SECONDS)
            break
        except subprocess.TimeoutExpired:
            # The child would hang if its pipes were left unread because, say, the disk is full.
            with suppress(Exception), state.opened(caller.root) as db:
                db.execute("UPDATE runs SET seen_at = ? WHERE id = ?", [time.time(), id])
    try:
        report, error = msgspec.json.decode(output, type=Report), None
    except msgspec.DecodeError:
        report, error = {}, redact("\n".join(said.decode(errors="replace").strip().splitlines()[-5:]))
    ending = "ok" if child.returncode == 0 else "failed" if child.returncode in (1, 2) else "interrupted"
    with state.opened(caller.root) as db:
        db.execute(
            "UPDATE runs SET state = ?, seen_at = ?, report = ?, error = ? WHERE id = ?",
            [ending, time.time(), msgspec.json.encode(report).decode(), error, id],
        )
    del _children[child]


def _as_seen_by(caller: Caller, row: tuple[Any, ...]) -> Run:
    id, source, by, started_at, seen_at, ending, stored, error = row
    if ending == "running" and time.time() - seen_at > _LOST_AFTER:
        ending, error = "interrupted", "the server that started it has stopped"
    elif error and not caller.is_admin:  # what a run printed may speak of any part of the project
        error = "the run ended with no result; an admin can see why"
    report = msgspec.json.decode(stored or "{}", type=Report)
    sources = caller.states_of_sources(report.get("sources", {}))
    datasets = caller.states_of(report.get("datasets", {}))
    ended_at = None if ending == "running" else datetime.fromtimestamp(seen_at, UTC)
    return Run(id, source, ending, by, datetime.fromtimestamp(started_at, UTC), ended_at, error, sources, datasets)
