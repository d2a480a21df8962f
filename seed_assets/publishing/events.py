"""Puts what has happened to a dataset's versions into the outbox, once, even if it happened just before a crash."""

from collections.abc import Iterator
from typing import Any

import msgspec

from seed_assets.config.project import Project
from seed_assets.datasets.staleness import digest
from seed_assets.publishing import outbox, state, versions
from seed_assets.publishing.access import access_of
from seed_assets.publishing.meta import Meta
from seed_assets.publishing.recipients import addressees

Event = dict[str, Any]


def announce(project: Project, dataset: str) -> None:
    root = project.root
    if project.errors and dataset not in project.datasets and not access_of(project, dataset).owner:
        return  # its subscribers may be in the file that cannot be read
    with state.reading(root) as db:
        told = {news for (news,) in db.execute("SELECT news FROM announced WHERE dataset = ?", [dataset])}
    if not (fresh := dict(_news(project, dataset, told))):
        return
    audience = [one for one in addressees(project) if one.dataset == dataset]
    with state.writing(root) as db:
        for news, event in fresh.items():
            if not db.execute("INSERT INTO announced VALUES (?, ?) ON CONFLICT DO NOTHING", [dataset, news]).rowcount:
                continue
            for one in audience:
                if (one.role == "owner") == (event["type"] == "held"):
                    outbox.add(
                        db,
                        one.id,
                        event,
                        "unmatched" if one.follows_rows and event["type"] == "published" else "pending",
                    )


def event_id(*parts: object) -> str:
    return f"evt_{digest(*parts)}"


def event_of(project: Project, type: str, meta: Meta) -> Event:
    base = (project.settings.public_url or "").rstrip("/")
    return {
        "event_id": event_id(type, meta.resource_id, meta.version, meta.sha256, meta.published_at),
        "type": type,
        "resource_id": meta.resource_id,
        "version": meta.version,
        "download_url": f"{base}/api/datasets/{meta.resource_id}/versions/{meta.version}/download",
        "meta": msgspec.to_builtins(meta),
    }


def _news(project: Project, dataset: str, told: set[str]) -> Iterator[tuple[str, Event]]:
    root = project.root
    folder = versions.folder_of(root, dataset)
    for number in versions.numbers_in(folder, dataset):
        if (news := f"published {number}") not in told:
            yield news, event_of(project, "published", versions.find(root, dataset, number).meta)
        if (news := f"deprecated {number}") not in told and (folder / f"{dataset}_{number}.deprecated.json").exists():
            version = versions.find(root, dataset, number)
            yield news, event_of(project, "deprecated", version.meta) | msgspec.to_builtins(version.retraction)
    hold = versions.hold_of(root, dataset)
    if hold and not hold.rejected and (news := f"held {hold.since}") not in told:
        own = {"event_id": event_id(dataset, news)} | msgspec.to_builtins(hold.findings)
        yield news, event_of(project, "held", hold.meta) | own
