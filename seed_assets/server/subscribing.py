"""What a caller does with subscriptions, from a page or the API alike."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from seed_assets.publishing import outbox, subscriptions
from seed_assets.publishing.subscriptions import Subscription
from seed_assets.server.permissions import Caller


def listing(caller: Caller, subscription: Subscription, with_secret: bool = False) -> dict[str, Any]:
    backlog = outbox.backlog(caller.root, subscription.id)
    return subscription.listing(with_secret) | {
        "waiting": backlog.events,
        "last_error": backlog.error,
        "ended": backlog.ended,
    }


def create(caller: Caller, dataset: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    caller.must_see(dataset)
    with caller.doing("subscribe", dataset) as detail:
        made = subscriptions.create(caller.project, dataset, settings, team=caller.team, admin=caller.is_admin)
        detail |= _about(made)
    return listing(caller, made, with_secret=True)


def update(caller: Caller, id: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    old = caller.subscription(id)
    with caller.doing("change_subscription", old.resource_id, subscription=id) as detail:
        new = subscriptions.update(caller.project, id, changes, admin=caller.is_admin)
        detail |= _about(new)
    return listing(caller, new, with_secret=new.settings.get("secret") != old.settings.get("secret"))


def delete(caller: Caller, id: str) -> None:
    old = caller.subscription(id)
    with caller.doing("unsubscribe", old.resource_id, **_about(old)):
        subscriptions.delete(caller.root, id)


def _about(subscription: Subscription) -> dict[str, object]:
    to = subscription.subscriber
    address = urlsplit(to.webhook).hostname if to.webhook else to.address  # a webhook's path is often its password
    return {"subscription": subscription.id, to.kind: address}
