"""Drains the outbox: every recipient on a thread of its own, so that a dead one keeps no other waiting."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from seed_assets.config.project import Project
from seed_assets.config.publishing import Subscriber
from seed_assets.config.secrets import redact
from seed_assets.errors import SeedError
from seed_assets.publishing import alerts, events, outbox, state, topics, versions
from seed_assets.publishing.access import access_of
from seed_assets.publishing.errors import Gone
from seed_assets.publishing.outbox import Letter
from seed_assets.publishing.recipients import Addressee, addressees
from seed_assets.storage import locks

_THREADS = 64


class _Taken(Exception):
    """Another process is serving this recipient."""


def drain(project: Project, retry_before: float = 0.0) -> list[str]:
    """Queues whatever has happened, and sends whatever is due. Gives a line for each recipient that did not take it.

    An event that was last tried before the time `retry_before` is due whatever its backoff. Any number of processes
    may drain at once; it blocks for as long as the slowest recipient takes, 15 seconds an event at most.
    """
    problems = []
    for dataset in versions.dataset_names(project.root):
        try:
            events.announce(project, dataset)
        except SeedError as error:
            problems.append(str(error))
    alerts.raise_alerts(project)
    if not (waiting := outbox.waiting(project.root)):
        return problems
    known = {one.id: one for one in addressees(project)}
    _drop_abandoned(project, [id for id in waiting if id not in known])
    with ThreadPoolExecutor(_THREADS) as pool:
        served = pool.map(partial(_serve, project, retry_before), [known[id] for id in waiting if id in known])
        return [*problems, *filter(None, served)]


def _serve(project: Project, retry_before: float, one: Addressee) -> str | None:
    def leave() -> None:
        raise _Taken

    root = project.root
    try:
        with locks.holding(root, f"outbox-{one.id}", on_wait=leave):
            if one.team and one.dataset and not access_of(project, one.dataset).admits(one.team):
                if not project.errors:  # with a file that cannot be read, nobody is admitted for the moment
                    with state.writing(root) as db:
                        outbox.forget(db, one.id)
                return None
            problem = None
            if isinstance(topic := one.to, Subscriber):  # also one that has dropped its topic while rows waited
                problem = _in_turn(
                    project, one, "unmatched", retry_before, partial(topics.look_through, project, topic)
                )
                topics.gather(project, topic, one.id)
            return _in_turn(project, one, "pending", retry_before, partial(_send, project, one)) or problem
    except _Taken:
        return None


def _in_turn(
    project: Project, one: Addressee, stage: outbox.State, retry_before: float, act: Callable[[Letter], None]
) -> str | None:
    """Stops at the first that fails, so that a retraction never overtakes its version."""
    while letters := outbox.letters(project.root, one.id, stage):
        for letter in letters:
            if not letter.is_due(retry_before):
                return f"{one.label}: {letter.error}; it will be tried again"
            try:
                act(letter)
            except Exception as error:  # whatever one recipient brings about, the run and the others go on
                with state.writing(project.root) as db:
                    if isinstance(error, Gone):
                        outbox.end(db, one.id)
                        return f"{one.label}: {error}"
                    outbox.postpone(db, letter, reason := redact(str(error) or type(error).__name__))
                    if letter.is_hopeless:
                        outbox.close(db, letter, "dropped")
                        return f"{one.label}: {reason}; the event {letter.event_id} is given up after two weeks"
                return f"{one.label}: {reason}; it will be tried again"
    return None


def _send(project: Project, one: Addressee, letter: Letter) -> None:
    if one.to.webhook:
        from seed_assets.publishing.webhooks import post

        post(one.to.webhook, one.to.secret, letter.event_id, letter.body, public_only=not one.trusted)
    elif one.to.email:
        from seed_assets.publishing.mail import send

        send(project, one.to.email, letter.body)
    else:
        from seed_assets.publishing.manifests import append

        append(project.root, one.to.address, letter.event_id, letter.body)
    with state.writing(project.root) as db:
        outbox.close(db, letter, "sent")


def _drop_abandoned(project: Project, recipients: list[str]) -> None:
    """Not at once: this process may hold an older config than the one that queued their events."""
    if recipients and not project.errors:
        with state.writing(project.root) as db:
            for recipient in recipients:
                outbox.expire(db, recipient)
