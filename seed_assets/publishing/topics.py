"""Turns versions into what the follower of a topic gets: the new matching rows, gathered, and word of a surge."""

import time
from statistics import fmean

import msgspec

from seed_assets.config.project import Project
from seed_assets.config.publishing import Subscriber
from seed_assets.publishing import outbox, state, versions
from seed_assets.publishing.events import event_id
from seed_assets.publishing.outbox import Letter

MOST_ROWS = 1000

_PERIODS = {"at_once": 0, "hourly": 3600, "daily": 86_400}
_VERSIONS_REMEMBERED, _SMALLEST_SURGE = 20, 5


class _Found(msgspec.Struct):
    event_id: str
    type: str
    resource_id: str
    version: str
    download_url: str
    meta: msgspec.Raw
    versions: list[str] = []
    matches: int = 0
    rows: list[msgspec.Raw] = []  # as they were written, so that no number loses a digit


def look_through(project: Project, topic: Subscriber, letter: Letter) -> None:
    from seed_assets.publishing.matching import new_matches

    found = msgspec.json.decode(letter.body, type=_Found)
    version = versions.find(project.root, found.resource_id, found.version)
    found.matches, found.rows = new_matches(project, version, topic, MOST_ROWS)
    found.versions = [found.version]
    event, subject = msgspec.structs.asdict(found), f"matches/{letter.recipient}"
    with state.writing(project.root) as db:
        earlier = msgspec.json.decode(state.mark_in(db, subject) or "[]", type=list[int])
        if version.meta.previous_version:  # in a first version every row is new, which says nothing of the usual rate
            state.put_mark(db, subject, str([*earlier, found.matches][-_VERSIONS_REMEMBERED:]))
        if topic.surge and earlier and found.matches >= max(_SMALLEST_SURGE, topic.surge * fmean(earlier)):
            surge = {"event_id": event_id("surge", letter.event_id, letter.recipient), "type": "surge"}
            outbox.add(db, letter.recipient, event | surge | {"usual": round(fmean(earlier), 1)})
        if found.matches:
            outbox.add(db, letter.recipient, event | {"event_id": event_id("found", letter.event_id)}, "gathered")
        outbox.close(db, letter, "sent")


def gather(project: Project, topic: Subscriber, recipient: str) -> None:
    """Makes the rows that have waited into one event, if the last was long enough ago."""
    root, subject = project.root, f"gathered/{recipient}"
    if time.time() < float(state.mark(root, subject) or 0) + _PERIODS[topic.frequency]:
        return
    if not (letters := outbox.letters(root, recipient, "gathered")):
        return
    parts = [msgspec.json.decode(letter.body, type=_Found) for letter in letters]
    known = versions.released(root, parts[0].resource_id)
    # The rows that a retracted version brought are still news if a later version has built on them.
    standing = {n for v in known if not v.retraction for n in (v.version, v.meta.previous_version)}
    parts = [part for part in parts if part.version in standing]
    with state.writing(root) as db:
        for batch in [[part] for part in parts] if topic.frequency == "at_once" else [parts] if parts else []:
            merged = {
                "event_id": event_id("matched", recipient, [part.event_id for part in batch]),
                "type": "matched",
                "versions": [part.version for part in batch],
                "matches": sum(part.matches for part in batch),
                "rows": [row for part in batch for row in part.rows][:MOST_ROWS],
            }
            outbox.add(db, recipient, msgspec.structs.asdict(batch[-1]) | merged)
            state.put_mark(db, subject, str(time.time()))
        for letter in letters:
            outbox.close(db, letter, "sent")
