"""Which team owns a dataset, and which teams see it."""

from collections.abc import Iterable

import msgspec

from seed_assets.config.project import Project
from seed_assets.publishing import state
from seed_assets.publishing.errors import Invalid


class Access(msgspec.Struct, frozen=True):
    """Admins see and own everything, whatever this says."""

    owner: str | None = None
    visible_scope: tuple[str, ...] = ()

    def admits(self, team: str) -> bool:
        return team == self.owner or team in self.visible_scope


class _Grant(msgspec.Struct, frozen=True):
    access: Access
    declared: Access | None  # what the YAML said then


def access_of(project: Project, dataset: str) -> Access:
    """What was last set at run time, unless the YAML has since said something else or can no longer be read."""
    declared, stored = _declared(project, dataset), state.mark(project.root, f"access/{dataset}")
    if stored and (grant := msgspec.json.decode(stored, type=_Grant)).declared == declared:
        return grant.access
    return declared or Access()


def set_access(
    project: Project, dataset: str, *, owner: str | None = None, visible_scope: Iterable[str] | None = None
) -> Access:
    """Changes what is given and keeps the rest. The caller has checked that the owner or an admin asks."""
    now = access_of(project, dataset)
    access = Access(owner or now.owner, now.visible_scope if visible_scope is None else checked_teams(visible_scope))
    grant = _Grant(access, _declared(project, dataset))
    state.set_mark(project.root, f"access/{dataset}", msgspec.json.encode(grant).decode())
    return access


def forget_overruled_grant(project: Project, dataset: str) -> None:
    """Lest it come back to life if the YAML is one day changed back."""
    stored = state.mark(project.root, f"access/{dataset}")
    if stored and msgspec.json.decode(stored, type=_Grant).declared != _declared(project, dataset):
        state.set_mark(project.root, f"access/{dataset}", None)


def checked_teams(teams: Iterable[str]) -> tuple[str, ...]:
    named = tuple(dict.fromkeys(team.strip() for team in teams))
    if len(named) > 1000 or not all(team and team.isprintable() and len(team) <= 200 for team in named):
        raise Invalid("visible_scope takes up to 1,000 names of teams, each of 1 to 200 characters on one line")
    return named


def _declared(project: Project, name: str) -> Access | None:
    publish = dataset.publish if (dataset := project.datasets.get(name)) else None
    return Access(publish.owner, publish.visible_scope) if publish else None
