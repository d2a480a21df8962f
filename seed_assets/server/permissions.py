"""Who may see and do what. Every route, page, search and metric asks here, and nowhere else is it decided."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, get_args

from fastapi import Depends, Request

from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.publishing import audit, subscriptions, versions
from seed_assets.publishing.access import Access, access_of
from seed_assets.publishing.errors import Forbidden, NotFound
from seed_assets.publishing.subscriptions import Subscription
from seed_assets.server.tokens import Role, Token

_ROLES = get_args(Role)


@dataclass(frozen=True)
class Caller:
    """One request's token, with the project as it stood then. What is hidden is NotFound, like what is absent."""

    project: Project
    token: Token
    _known: dict[str, Access] = field(default_factory=dict)

    @property
    def root(self) -> Path:
        return self.project.root

    @property
    def team(self) -> str:
        return self.token.team

    @property
    def is_admin(self) -> bool:
        return self.has("admin")

    def has(self, role: Role) -> bool:
        return _ROLES.index(self.token.role) >= _ROLES.index(role)

    def must_have(self, role: Role) -> None:
        if not self.has(role):
            raise Forbidden(f"this needs the role {role}, and the token {self.token.name} has {self.token.role}")

    def did(self, action: str, subject: str, /, **detail: object) -> None:
        audit.record(self.root, self.token.actor, action, subject, **detail)

    def doing(self, action: str, subject: str, /, **detail: object) -> AbstractContextManager[dict[str, object]]:
        return audit.recording(self.root, self.token.actor, action, subject, **detail)

    def access(self, dataset: str) -> Access:
        if dataset not in self._known:
            self._known[dataset] = access_of(self.project, dataset)
        return self._known[dataset]

    def sees(self, dataset: str) -> bool:
        return self.is_admin or self.access(dataset).admits(self.team)

    def owns(self, dataset: str) -> bool:
        """Its owners also see its held version."""
        return self.is_admin or self.access(dataset).owner == self.team

    def manages(self, dataset: str) -> bool:
        return self.has("publisher") and self.owns(dataset)

    def datasets(self) -> list[str]:
        """Those that are, or are meant to be, published."""
        declared = [name for name, dataset in self.project.datasets.items() if dataset.publish]
        return sorted(filter(self.sees, {*declared, *versions.dataset_names(self.root)}))

    def must_see(self, dataset: str) -> None:
        if not (self.exists(dataset) and self.sees(dataset)):
            raise NotFound(f'there is no dataset "{dataset}"')

    def must_own(self, dataset: str) -> None:
        self.must_see(dataset)
        if not self.owns(dataset):
            raise Forbidden(f"this is for the team that owns {dataset}")

    def must_manage(self, dataset: str) -> None:
        self.must_have("publisher")
        self.must_own(dataset)

    def must_publish(self, dataset: str) -> None:
        """A name that is free is any publisher's to take."""
        self.must_have("publisher")
        if self.exists(dataset):
            self.must_own(dataset)

    def states_of(self, datasets: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """Why a build was held or failed may quote suspect rows or an export's address, so it is for the owners."""
        return {
            name: state if self.owns(name) else state | {"error": None, "files": {}}
            for name, state in datasets.items()
            if self.sees(name)
        }

    def states_of_sources(self, sources: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """Why a source failed may quote URLs and values that no package holds, so that is for the owners too."""
        return {
            id: state
            if self.runs_source(id) or any(map(self.owns, self._fed.get(id, ())))
            else state | {"error": None, "failed_partitions": []}
            for id, state in sources.items()
            if self.sees_source(id)
        }

    def sees_source(self, id: str) -> bool:
        return self.runs_source(id) or any(map(self.sees, self._fed.get(id, ())))

    def runs_source(self, id: str) -> bool:
        if self.is_admin or not self.has("publisher"):
            return self.is_admin
        if fed := self._fed.get(id):
            return any(map(self.owns, fed))
        # While a file has a mistake, its dataset is left out, and that dataset's sources only seem to be nobody's.
        return id in self.project.sources and not self.project.errors

    def sources(self) -> list[Source]:
        return [source for id, source in sorted(self.project.sources.items()) if self.sees_source(id)]

    def source(self, id: str) -> Source:
        if id not in self.project.sources or not self.sees_source(id):
            raise NotFound(f'there is no source "{id}"')
        return self.project.sources[id]

    def source_to_run(self, id: str) -> Source:
        self.must_have("publisher")
        source = self.source(id)
        if not self.runs_source(id):
            raise Forbidden(f"this is for the teams that own a dataset made from {id}")
        return source

    def subscriptions(self) -> list[Subscription]:
        return list(filter(self._holds, subscriptions.list_all(self.root)))

    def subscription(self, id: str) -> Subscription:
        if not self._holds(found := subscriptions.read(self.root, id)):
            raise NotFound(f'there is no subscription "{id}"')
        return found

    def _holds(self, subscription: Subscription) -> bool:
        return self.is_admin or (subscription.team == self.team and self.sees(subscription.resource_id))

    def exists(self, dataset: str) -> bool:
        return dataset in self.project.datasets or versions.has_any(self.root, dataset)

    @cached_property
    def _fed(self) -> dict[str, set[str]]:
        """For each source, the datasets that it goes into and that are somebody's."""
        drawn: dict[str, set[str]] = {}
        fed: dict[str, set[str]] = {}
        for name, dataset in self.project.datasets.items():
            drawn[name] = set(dataset.source_inputs).union(*(drawn[input] for input in dataset.dataset_inputs))
            if dataset.publish or self.access(name) != Access():
                for id in drawn[name]:
                    fed.setdefault(id, set()).add(name)
        return fed


async def _reader(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


async def _publisher(request: Request) -> Caller:
    (caller := await _reader(request)).must_have("publisher")
    return caller


async def _admin(request: Request) -> Caller:
    (caller := await _reader(request)).must_have("admin")
    return caller


Reader = Annotated[Caller, Depends(_reader)]
Publisher = Annotated[Caller, Depends(_publisher)]
Admin = Annotated[Caller, Depends(_admin)]
