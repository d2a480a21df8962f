"""Partitions that the rows of another source supply."""

from seed_assets.config.partition import ValuesFrom
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.storage import paths


def supplier_of(source: Source) -> ValuesFrom | None:
    values = source.partition.values if source.partition else None
    return values if isinstance(values, ValuesFrom) else None


def supplied_rows(project: Project, source: Source) -> dict[str, dict[str, str]] | None:
    """The supplier's sound rows as text, by their value; None for a source that has no supplier."""
    if not (supplier := supplier_of(source)):
        return None
    table = paths.source_table(project.root, supplier.source)
    if not table.exists():
        return {}
    from seed_assets.storage import sql, views  # DuckDB stays out of the planning of other sources.

    query = f"""
        SELECT COLUMNS('^[^_]')::VARCHAR FROM {views.scan(table)}
        WHERE NOT (_invalid OR _conflict OR _duplicate) ORDER BY _partition, _walk, _page, _record
    """
    with sql.connect(source.timezone) as db:
        found = db.execute(query)
        columns = [column[0] for column in found.description]
        rows = [dict(zip(columns, values, strict=True)) for values in found.fetchall()]
    if supplier.key not in columns:
        raise SourceError(
            f'partition: source {supplier.source} has no field "{supplier.key}", only {", ".join(columns)}'
        )
    by_value: dict[str, dict[str, str]] = {}
    for row in rows:
        if row[supplier.key] is not None:
            by_value.setdefault(row[supplier.key], {name: value or "" for name, value in row.items()})
    return dict(sorted(by_value.items()))
