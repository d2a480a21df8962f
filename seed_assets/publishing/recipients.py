"""Everyone who may be sent an event. The outbox knows them by id alone, so no secret from the config is stored."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from seed_assets.config.project import Project
from seed_assets.config.publishing import Recipient, Subscriber
from seed_assets.config.secrets import redact
from seed_assets.datasets.staleness import digest
from seed_assets.publishing import subscriptions


@dataclass(frozen=True)
class Addressee:
    id: str
    role: Literal["subscriber", "owner", "alert"]
    to: Recipient
    dataset: str | None = None
    team: str | None = None  # of one that sees only what its team does
    trusted: bool = True  # it may be on a private address

    @property
    def follows_rows(self) -> bool:
        return isinstance(self.to, Subscriber) and self.to.follows_rows

    @property
    def label(self) -> str:
        """Without a webhook's path, which is often its secret."""
        place = urlsplit(self.to.webhook).netloc.rpartition("@")[2] if self.to.webhook else self.to.address
        return redact(f"{self.dataset or 'alerts'}: {self.to.kind} {place}")


def addressees(project: Project) -> list[Addressee]:
    found = [Addressee(f"alert_{digest(to.kind, to.address)}", "alert", to) for to in project.settings.alerts]
    for name, dataset in project.datasets.items():
        for one in dataset.subscribers:
            id = digest(name, one.kind, one.address, one.keywords, one.condition, one.follows_rows)
            found.append(Addressee(f"config_{id}", "subscriber", one, name))
        if dataset.publish and dataset.publish.owner_email:
            found.append(Addressee(f"owner_{name}", "owner", Recipient(email=dataset.publish.owner_email), name))
    for stored in subscriptions.list_all(project.root):
        team = None if stored.admin else stored.team
        found.append(Addressee(stored.id, "subscriber", stored.subscriber, stored.resource_id, team, stored.trusted))
    return found
