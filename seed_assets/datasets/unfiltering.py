"""A query as it would be without its WHERE clauses."""

import json
from collections.abc import Iterator
from typing import Any

from seed_assets.datasets.workspace import Workspace
from seed_assets.storage.sql import text


def unfiltered(work: Workspace, statement: str) -> str | None:
    """None if it has no such clause, or if one may be what pairs the rows of a join or ends a recursion."""
    tree = json.loads(work.row(f"SELECT json_serialize_sql({text(statement)})")[0])
    nodes = list(_nodes(tree))
    filtering = [node for node in nodes if node.get("where_clause")]
    if not filtering or any(node.get("type") in ("JOIN", "RECURSIVE_CTE_NODE") for node in nodes):
        return None
    for node in filtering:
        node["where_clause"] = None
    return str(work.row(f"SELECT json_deserialize_sql({text(json.dumps(tree))})")[0])


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """Outside expressions, where a subquery's WHERE chooses a value and not a row."""
    if isinstance(tree, dict) and "class" not in tree:
        yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from _nodes(branch)
