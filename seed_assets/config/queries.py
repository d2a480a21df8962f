"""SQL in config, read by DuckDB's parser without being run."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any


class SqlError(ValueError):
    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def tables_of(query: str) -> list[tuple[str, str]]:
    """The schema ("" for none) and name of each table that one SELECT reads, in order."""
    return list(dict.fromkeys(_tables(_parse(query), frozenset())))


def check_expression(expression: str) -> None:
    """Raises SqlError unless this is one expression."""
    _parse(f"SELECT ({expression}\n)", skipped=len("SELECT ("))
    if len(_parse(f"SELECT CASE WHEN {expression}\nTHEN 1 END", len("SELECT CASE WHEN "))["select_list"]) != 1:
        raise SqlError("write one expression")


@lru_cache(maxsize=1024)
def _parse(query: str, skipped: int = 0) -> Any:
    import duckdb

    # A connection is not kept, since its threads would not survive the fork of a worker.
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as db:
        [(serialized,)] = db.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    tree = json.loads(serialized)
    if tree["error"] and tree.get("error_type") == "parser":
        position = int(tree.get("position", 0))
        raise SqlError(tree["error_message"].splitlines()[0], query.count("\n", 0, position) + 1)
    if tree["error"] or len(tree["statements"]) != 1:
        raise SqlError("write exactly one SELECT")
    return tree["statements"][0]["node"]


def _tables(node: Any, own: frozenset[str]) -> Iterator[tuple[str, str]]:
    if isinstance(node, list):
        for item in node:
            yield from _tables(item, own)
    elif isinstance(node, dict):
        if node.get("type") == "RECURSIVE_CTE_NODE":
            own |= {node["cte_name"].lower()}
        for entry in node.get("cte_map", {}).get("map", []):
            yield from _tables(entry["value"], own)
            own |= {entry["key"].lower()}
        if node.get("type") == "BASE_TABLE" and (node["schema_name"] or node["table_name"].lower() not in own):
            yield node["schema_name"].lower(), node["table_name"]
        yield from _tables([value for key, value in node.items() if key != "cte_map"], own)
