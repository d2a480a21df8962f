"""The SQL that shows stored Parquet files as users see them."""

import glob
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from seed_assets.config.source import Source
from seed_assets.storage.sql import name, text

FINDINGS = "STRUCT(field VARCHAR, rule VARCHAR, value VARCHAR, message VARCHAR)[]"
FLAGS = {"_suspect": "BOOLEAN", "_issues": "VARCHAR[]"}
FIGURES = dict.fromkeys(("count", "missing", "imputed"), "BIGINT") | dict.fromkeys(
    ("sum", "mean", "median", "stddev", "min", "max"), "DOUBLE"
)
HOLES = dict.fromkeys(("dataset", "field", "series"), "VARCHAR") | {
    "first": "VARCHAR",
    "last": "VARCHAR",
    "points": "BIGINT",
}
ISSUES = dict.fromkeys(("source", "dataset", "field", "rule", "value", "message", "key", "partition", "url"), "VARCHAR")
RESPONSES = {
    "source": "VARCHAR",
    "partition": "VARCHAR",
    "walk": "BIGINT",
    "page": "INTEGER",
    "role": "VARCHAR",
    "method": "VARCHAR",
    "url": "VARCHAR",
    "status": "INTEGER",
    "fetched_at": "TIMESTAMPTZ",
    "latency_ms": "DOUBLE",
    "sha256": "VARCHAR",
    "size": "BIGINT",
    "content_type": "VARCHAR",
    "headers": "VARCHAR",
    "error": "VARCHAR",
}
_BOOKKEEPING = {
    "_partition": "VARCHAR",
    "_walk": "BIGINT",
    "_page": "INTEGER",
    "_record": "INTEGER",
    "_url": "VARCHAR",
    "_fetched_at": "TIMESTAMPTZ",
    "_findings": FINDINGS,
    **dict.fromkeys(("_invalid", "_conflict", "_duplicate"), "BOOLEAN"),
}
_TYPES = {
    "int": "BIGINT",
    "float": "DOUBLE",
    "decimal": "DECIMAL(38,0)",
    "bool": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMP WITH TIME ZONE",
}


def scan(path: Path, pattern: str = "") -> str:
    """A file, or those that match a pattern in a folder, whatever characters the path holds."""
    files = glob.escape(str(path)) + (f"/{pattern}" if pattern else "")
    return f"read_parquet({text(files)}, hive_partitioning = false)"


def empty(columns: Mapping[str, str]) -> str:
    return f"SELECT {', '.join(f'NULL::{kind} AS {name(column)}' for column, kind in columns.items())} WHERE false"


def declared_types(source: Source) -> dict[str, str]:
    return {field.name: _TYPES.get(field.type, "VARCHAR") + "[]" * field.all for field in source.fields}


def unstored(columns: Mapping[str, str]) -> str:
    """Stands in for the table of a source that has stored nothing."""
    return f"({empty({**columns, **_BOOKKEEPING})})"


def key_text(key: Sequence[str]) -> str:
    values = ", ".join(f"coalesce({name(field)}::VARCHAR, 'null')" for field in key)
    return f"concat_ws(', ', {values})" if key else "NULL::VARCHAR"


def conflict(key: Sequence[str]) -> str:
    """The finding of a row that shares its key with a different one."""
    fields = ", ".join(key)
    message = f"{text(f'the key ({fields}) is not unique: different rows share ')} || coalesce({key_text(key)}, 'it')"
    return f"{{'field': {text(fields)}, 'rule': 'unique', 'value': {key_text(key)}, 'message': {message}}}"


def source_findings(key: Sequence[str]) -> str:
    """Null for a row that has none."""
    return f"CASE WHEN _conflict THEN list_append(_findings, {conflict(key)}) ELSE _findings END"


def messages(findings: str) -> str:
    return f"list_transform({findings}, lambda finding: finding.message)"


def source_view(table: str, fields: Iterable[str], key: Sequence[str]) -> str:
    return f"""
        SELECT {"".join(f"{name(field)}, " for field in fields)} _invalid OR _conflict AS _suspect,
               coalesce({messages(source_findings(key))}, []) AS _issues, _url, _fetched_at, _partition
        FROM {table} WHERE NOT _duplicate"""


def source_issues(source: str, table: str, key: Sequence[str]) -> str:
    return f"""
        SELECT {text(source)} AS source, NULL::VARCHAR AS dataset, unnest({source_findings(key)}, recursive := true),
               {key_text(key)} AS key, _partition AS partition, _url AS url
        FROM {table} WHERE NOT _duplicate AND (_conflict OR _findings IS NOT NULL)"""


def source_notes(source: str, table: str) -> str:
    return f"""
        SELECT {text(source)} AS source, NULL::VARCHAR AS dataset, field, rule, value, message, NULL::VARCHAR AS key,
               partition, url
        FROM {table}"""


def dataset_issues(dataset: str, table: str, key: Sequence[str]) -> str:
    """The dataset's own findings: those of its inputs are listed under the inputs."""
    return f"""
        SELECT NULL::VARCHAR AS source, {text(dataset)} AS dataset, unnest(_findings, recursive := true),
               {key_text(key)} AS key, NULL::VARCHAR AS partition, NULL::VARCHAR AS url
        FROM {table} WHERE _findings IS NOT NULL"""


def dataset_view(table: str, fields: Iterable[str]) -> str:
    shown = "".join(f"{name(field)}, " for field in fields)
    return f"SELECT {shown} _suspect, coalesce(_issues, []) AS _issues FROM {table}"


def union(queries: Iterable[str]) -> str:
    return " UNION ALL ".join(f"({query})" for query in queries)
