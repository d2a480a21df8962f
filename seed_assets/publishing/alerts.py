"""Tells when the config, a source or a dataset has changed for the worse, or back. It reads what the runs stored."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from seed_assets.checks.drift import is_drift, is_notice
from seed_assets.config.project import Project
from seed_assets.config.publishing import Alert
from seed_assets.config.secrets import redact
from seed_assets.datasets.results import read_result
from seed_assets.publishing import outbox, state
from seed_assets.publishing.recipients import addressees
from seed_assets.storage.status import read_status


@dataclass(frozen=True)
class _Condition:
    subject: str
    trouble: str | None
    message: str = ""
    passing: bool = False  # a change that stopped nothing, and from which there is nothing to recover


def raise_alerts(project: Project) -> None:
    if not project.settings.alerts:
        return
    audience = [(one.id, one.to) for one in addressees(project) if isinstance(one.to, Alert)]
    # The states are read within the transaction, so that of two runs the later one has the last word.
    with state.writing(project.root) as db:
        for now in _conditions(project, db):
            for id, alert in audience:
                trouble = now.trouble if now.trouble in alert.on else None
                subject = f"alerted/{id}/{now.subject}{'/notices' * now.passing}"
                told, news = state.mark_in(db, subject), trouble and (now.message if now.passing else trouble)
                if news == told or (now.trouble and not trouble):
                    continue
                state.put_mark(db, subject, news)
                if trouble or not now.passing:
                    outbox.add(db, id, _event(project, now, told))


def _event(project: Project, now: _Condition, before: str | None) -> dict[str, object]:
    message = now.message if now.trouble else f"{now.subject} is ok again."
    return {
        "event_id": f"evt_{uuid.uuid4().hex}",
        "type": "alert" if now.trouble else "recovered",
        "project": project.root.name,
        "subject": now.subject,
        "trouble": now.trouble or before,
        "message": redact(message),
        "at": datetime.now(UTC).replace(microsecond=0),
        "text": redact(f"{now.subject} ({now.trouble}): {message}" if now.trouble else message),  # chat tools show this
    }


def _conditions(project: Project, db: state.Db) -> Iterator[_Condition]:
    yield _Condition("config", "failed" if project.errors else None, "; ".join(map(str, project.errors)))
    for id in project.sources:
        if not (status := read_status(project.root, id)):
            continue
        error = status.error or ""
        trouble = "unavailable" if status.status == "unavailable" else "drift" if is_drift(error) else "failed"
        yield _Condition(f"sources/{id}", None if status.status == "ok" else trouble, error)
        notices = "; ".join(filter(is_notice, status.warnings))
        yield _Condition(f"sources/{id}", "drift" if notices else None, notices, passing=True)
    for name in project.datasets:
        result = read_result(project.root, name)
        failure = result.error if result and result.status == "failed" else state.mark_in(db, f"failure/{name}")
        yield _Condition(f"datasets/{name}", "failed" if failure else None, failure or "")
