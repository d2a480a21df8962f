"""One build of a dataset: its table, summary and output files, or nothing at all when nothing has changed."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.datasets import outputs
from seed_assets.datasets.assembling import assemble
from seed_assets.datasets.describing import describe
from seed_assets.datasets.inputs import open_inputs
from seed_assets.datasets.report.page import write_report
from seed_assets.datasets.results import DatasetResult, read_result, write_result
from seed_assets.datasets.review import review
from seed_assets.datasets.staleness import Upstream, digest, has_outputs, is_volatile, is_whole, upstream_of
from seed_assets.datasets.summarising import summarise
from seed_assets.datasets.withholding import write_withheld
from seed_assets.datasets.workspace import Workspace, explaining, move, workspace
from seed_assets.errors import DatasetError
from seed_assets.storage import fencing, locks, paths, sql, views, warehouse
from seed_assets.storage.formats import FORMAT
from seed_assets.storage.warehouse import dataset_table

_NEVER_BUILT = DatasetResult("failed")
_OUTPUTS = {"result": "json", "summary": "csv", "anomalies": "jsonl", "report": "html"}


def build_dataset(project: Project, dataset: Dataset, *, relink: bool = False) -> DatasetResult:
    """An input that is collected again with the same content causes no build, so the lineage still names the earlier,
    equal records. `relink` makes it name the rows that are stored now."""
    root = project.root
    with locks.holding(root, f"dataset-{dataset.name}"):
        last = read_result(root, dataset.name) or _NEVER_BUILT
        upstream, links = upstream_of(project, dataset), _links(root, dataset)
        current = last.status != "failed" and last.basis == upstream.basis and is_whole(root, dataset, last)
        if current and not is_volatile(dataset) and (last.links == links or not relink):
            result = replace(last, changed=False)
        else:
            try:
                with explaining("the build"), workspace(project, dataset) as work:
                    result = replace(_build(work, project, dataset, upstream, last), links=links)
            except DatasetError as error:
                result = replace(last, status="failed", error=redact(str(error)), changed=False, basis=upstream.basis)
            write_result(root, dataset.name, result)
    warehouse.refresh(project)
    return result


def summary_of(project: Project, dataset: Dataset) -> list[dict[str, Any]]:
    """Empty for a dataset that has never been built."""
    if not (file := dataset_table(project.root, dataset.name, "summary")).exists():
        return []
    with sql.borrow(dataset.timezone) as db:
        shown = warehouse.fields_in(warehouse.columns_of(db, views.scan(file)))
        rows = db.execute(f"SELECT {', '.join(map(sql.name, shown))} FROM {views.scan(file)}").fetchall()
    return [dict(zip(shown, row, strict=True)) for row in rows]


def _build(
    work: Workspace, project: Project, dataset: Dataset, upstream: Upstream, last: DatasetResult
) -> DatasetResult:
    root, inputs = project.root, open_inputs(work, project, upstream)
    built = assemble(work, dataset, inputs)
    table = built.table
    with work.meanwhile(lambda side: review(side, dataset, table, upstream, inputs)) as reviewed:
        summary = summarise(work, table, built.key, built.groups, built.rows)
    found, troubles = reviewed.result(), upstream.troubles
    result = DatasetResult(
        "degraded" if troubles else "ok",
        "; ".join(troubles) or None,
        found.rows,
        found.suspect,
        found.shares.score,
        files=last.files,
        columns={column: table.fields[column].type if column in table.fields else "BOOLEAN" for column in table.shown},
        rules=found.rules,
        imputed=sum(found.imputed.values()),
        holes=work.row(f"SELECT count(*) FROM {built.holes}")[0] if built.holes else 0,
        shares=asdict(found.shares),
        unavailable_sources=tuple(upstream.unavailable),
        generated_at=last.generated_at,
        fields=table.fields,
        lineage=table.lineage,
        known=table.known,
        soundness=found.soundness,
        basis=upstream.basis,
        content=found.content,
        outcome=digest(found.content, dataset.recipe, table.fields, troubles, found.shares),
    )
    stored = {"summary": work.write(f"FROM {summary.relation}", "summary.parquet", "FORMAT parquet")}
    if built.holes:
        stored["holes"] = work.write(f"FROM {built.holes}", "holes.parquet", "FORMAT parquet")

    written = {}
    if result.outcome != last.outcome or not has_outputs(root, last):
        moment, stamp = _free_moment(root, dataset, last)
        head: dict[str, Any] = {"format_version": FORMAT, "dataset": dataset.name, "generated_at": moment}
        head |= describe(work, dataset, built, found, summary, upstream, result, last)
        names = {kind: f"{kind}_{stamp}.{suffix}" for kind, suffix in _OUTPUTS.items()}
        with work.meanwhile(lambda side: outputs.write_result(side, table, head)) as records:
            written = {
                "report": write_report(work, dataset, head, names),
                "summary": outputs.write_summary(work, summary),
                "anomalies": outputs.write_anomalies(work, table),
                "result": records.result(),
            }
        folder = paths.output_dir(root, dataset.name).relative_to(root)
        files = {kind: (folder / name).as_posix() for kind, name in names.items()}
        result = replace(result, changed=True, files=files, generated_at=moment)

    if withheld := write_withheld(work, project, dataset, inputs, built):
        stored["withheld"] = withheld
    if last.basis:
        write_result(root, dataset.name, replace(last, basis=""))  # if it is killed from here on, it is stale
    for kind, file in written.items():
        move(file, root / result.files[kind])
    for kind, file in (stored | {"rows": built.file}).items():
        move(file, dataset_table(root, dataset.name, kind))
    for kind in {"holes", "withheld"} - stored.keys():
        fencing.check()
        dataset_table(root, dataset.name, kind).unlink(missing_ok=True)
    return result


def _free_moment(root: Path, dataset: Dataset, last: DatasetResult) -> tuple[datetime, str]:
    """Now, or the first second after it that names no file yet."""
    moment = datetime.now(UTC).replace(microsecond=0)
    if last.generated_at and moment <= last.generated_at < moment + timedelta(minutes=1):
        moment = last.generated_at + timedelta(seconds=1)
    while True:
        stamp = f"{moment.astimezone(ZoneInfo(dataset.timezone)):%Y%m%d_%H%M%S}"
        if not (paths.output_dir(root, dataset.name) / f"result_{stamp}.json").exists():
            return moment, stamp
        moment += timedelta(seconds=1)


def _links(root: Path, dataset: Dataset) -> str:
    files = [paths.source_table(root, id) for id in dataset.source_inputs]
    files += [dataset_table(root, name) for name in dataset.dataset_inputs]
    return digest([warehouse.stamp(file) for file in files])
