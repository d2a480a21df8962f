"""Subscriptions that are made at run time, each by a team. The caller checks who may read or change which."""

import base64
import secrets
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from pydantic import ValidationError

from seed_assets.config.checking.explaining import explain
from seed_assets.config.project import Project
from seed_assets.config.publishing import Subscriber
from seed_assets.config.queries import SqlReader
from seed_assets.publishing import outbox, state, versions
from seed_assets.publishing.access import access_of
from seed_assets.publishing.errors import Forbidden, Invalid, NotFound
from seed_assets.storage import paths


class Subscription(msgspec.Struct, frozen=True):
    id: str
    resource_id: str
    team: str
    admin: bool  # made by an admin, so it hears of the dataset whether or not its team may see it
    trusted: bool  # an admin chose its address, which may be private
    settings: dict[str, Any]  # the keys of an entry of `subscribers`, with the secret
    created_at: datetime

    @property
    def subscriber(self) -> Subscriber:
        return Subscriber.model_validate(self.settings)

    def listing(self, with_secret: bool = False) -> dict[str, Any]:
        """The secret is for the reply that creates it."""
        settings = {key: value for key, value in self.settings.items() if with_secret or key != "secret"}
        return (
            {"id": self.id, "resource_id": self.resource_id, "team": self.team}
            | settings
            | {"created_at": self.created_at.isoformat()}
        )


def create(
    project: Project, dataset: str, settings: Mapping[str, Any], *, team: str, admin: bool = False
) -> Subscription:
    """`settings` are the keys of an entry of `subscribers`; a webhook without a `secret` is given one.

    Raises NotFound (no such dataset for this team), Invalid, or Forbidden (a manifest or private address).
    """
    published = dataset in project.datasets and project.datasets[dataset].publish
    if not (published or versions.highest(project.root, dataset)) or not (
        admin or access_of(project, dataset).admits(team)
    ):
        raise NotFound(f'there is no dataset "{dataset}"')
    checked = _checked(project, dataset, settings, admin)
    made = Subscription(f"sub_{secrets.token_hex(12)}", dataset, team, admin, admin, checked, datetime.now(UTC))
    with state.writing(project.root) as db:
        for file in paths.state_dir(project.root).glob("publishing.db*"):
            file.chmod(0o600)  # from now on it holds signing secrets
        db.execute("INSERT INTO subscriptions VALUES (?, ?, ?)", [made.id, dataset, msgspec.json.encode(made).decode()])
    return made


def read(root: Path, id: str) -> Subscription:
    """Raises NotFound."""
    with state.reading(root) as db:
        found = db.execute("SELECT body FROM subscriptions WHERE id = ?", [id]).fetchone()
    if not found:
        raise NotFound(f'there is no subscription "{id[:80]}"')
    return msgspec.json.decode(found[0], type=Subscription)


def list_all(root: Path) -> list[Subscription]:
    """Oldest first."""
    with state.reading(root) as db:
        bodies = db.execute("SELECT body FROM subscriptions").fetchall()
    found = (msgspec.json.decode(body, type=Subscription) for (body,) in bodies)
    return sorted(found, key=lambda one: one.created_at)


def update(project: Project, id: str, changes: Mapping[str, Any], *, admin: bool = False) -> Subscription:
    """Changes the keys that are given (None unsets one), and revives one that had ended. Raises as `create`."""
    old = read(project.root, id)
    settings = old.settings
    if any(changes.get(kind) and kind not in settings for kind in Subscriber.KINDS):
        settings = {key: value for key, value in settings.items() if key not in (*Subscriber.KINDS, "secret")}
    checked = _checked(project, old.resource_id, {**settings, **changes}, admin)
    moved = Subscriber.model_validate(checked).address != old.subscriber.address
    new = replace(old, settings=checked, admin=admin and old.admin, trusted=admin and (old.trusted or moved))
    with state.writing(project.root) as db:
        db.execute("UPDATE subscriptions SET body = ? WHERE id = ?", [msgspec.json.encode(new).decode(), id])
        outbox.revive(db, id)
    return new


def delete(root: Path, id: str) -> None:
    """With the events that still wait for it. Raises NotFound."""
    read(root, id)
    with state.writing(root) as db:
        db.execute("DELETE FROM subscriptions WHERE id = ?", [id])
        outbox.forget(db, id)


def _checked(project: Project, dataset: str, settings: Mapping[str, Any], admin: bool) -> dict[str, Any]:
    from seed_assets.publishing.webhooks import is_plainly_private

    try:
        subscriber = Subscriber.model_validate(dict(settings))
    except ValidationError as error:
        mistakes = explain(error, Subscriber, dict(settings))
        raise Invalid("; ".join(mistake.message.removeprefix(": ") for mistake in mistakes)) from None
    if not admin and subscriber.manifest:
        raise Forbidden("only an admin may add a manifest")
    if subscriber.webhook and is_plainly_private(subscriber.webhook) and not admin:
        raise Forbidden("only an admin may add a webhook on a private address")
    if subscriber.condition:
        latest = versions.latest(project.root, dataset)
        with closing(SqlReader()) as sql:
            for mistake in sql.expression_mistakes(
                subscriber.condition, ("condition",), latest.meta.types if latest else None
            ):
                raise Invalid(mistake.message)
    checked = subscriber.model_dump(mode="json", exclude_none=True)
    if subscriber.webhook and not subscriber.secret:
        checked["secret"] = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    return checked
