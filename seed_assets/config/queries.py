"""SQL in config, read by DuckDB's parser without being run."""

import json
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from seed_assets.config.mistakes import Mistake, Where, suggestion

if TYPE_CHECKING:
    import duckdb

# The parser takes these for columns.
_FUNCTIONS_WITHOUT_BRACKETS = ("current_", "localtime", "session_user", "user")


class SqlError(Exception):
    def __init__(self, reason: str, line: int = 1) -> None:
        self.reason, self.line = reason, line

    def at(self, where: Where) -> Mistake:
        key = next(part for part in reversed(where) if isinstance(part, str))
        return Mistake(where, f"{key}: {self.reason}", self.line)


class SqlReader:
    """Imports DuckDB for the first SQL that it is given. Close it before a fork."""

    def __init__(self) -> None:
        self._db: duckdb.DuckDBPyConnection | None = None

    def close(self) -> None:
        if self._db:
            self._db.close()

    def tables(self, query: str) -> list[tuple[str, str]]:
        """The schema ("" for none) and name of each table that one SELECT reads. Raises SqlError."""
        return list(dict.fromkeys(_tables(self._parse("", query, ""), frozenset())))

    def expression_mistakes(self, sql: str, where: Where, fields: Collection[str] | None) -> Iterator[Mistake]:
        """`fields` is None where they are not known before the run."""
        try:
            # Only one whole expression is at home both between brackets and in a CASE.
            self._parse("SELECT CASE WHEN ", sql, "\nTHEN 1 END")
            nodes = list(_nodes(self._parse("SELECT (", sql, "\n)")))
        except SqlError as error:
            yield error.at(where)
            return
        if fields is None or any(node.get("class") in ("LAMBDA", "SUBQUERY") for node in nodes):
            return
        known = {name.lower() for name in fields}
        for names in (node["column_names"] for node in nodes if node.get("class") == "COLUMN_REF"):
            name = names[0]
            if name.lower() not in known and not name.lower().startswith(("_", *_FUNCTIONS_WITHOUT_BRACKETS)):
                before = " before this one" if where[-1] == "expr" else ""
                quotes = " (a text takes single quotes)" if f'"{name}"' in sql else ""
                reason = f'"{name}" is not a field{before}{quotes}{suggestion(name, fields, "fields")}'
                yield SqlError(reason).at(where)

    def _parse(self, before: str, sql: str, after: str) -> Any:
        if self._db is None:
            import duckdb

            self._db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        [(serialized,)] = self._db.execute("SELECT json_serialize_sql(?)", [before + sql + after]).fetchall()
        try:
            tree = json.loads(serialized)
        except RecursionError:
            raise SqlError("this SQL is nested too deeply") from None
        if tree["error"] and tree.get("error_type") == "parser":
            position = int(tree.get("position", 0)) - len(before)
            reason = tree["error_message"].splitlines()[0]
            if position >= len(sql.rstrip()):
                reason = "it ends too soon"
            raise SqlError(f"this is not valid SQL: {reason}", sql.rstrip().count("\n", 0, max(position, 0)) + 1)
        if tree["error"] or len(tree["statements"]) != 1:
            pivot = "; a PIVOT must list its columns with IN (...)" if "pivot" in sql.lower() else ""
            raise SqlError(f"write exactly one {'expression' if before else 'SELECT'}{pivot}")
        return tree["statements"][0]["node"]


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)


def _tables(tree: Any, defined: frozenset[str]) -> Iterator[tuple[str, str]]:
    """A name given by WITH hides a table only in the queries after it, and in its own if that is recursive."""
    pending = [(tree, defined)]
    while pending:
        node, defined = pending.pop()
        inner = [(item, defined) for item in node] if isinstance(node, list) else []
        if isinstance(node, dict):
            if node.get("type") == "RECURSIVE_CTE_NODE":
                defined |= {node["cte_name"].lower()}
            for entry in node.get("cte_map", {}).get("map", []):
                inner.append((entry["value"], defined))
                defined |= {entry["key"].lower()}
            if node.get("type") == "BASE_TABLE" and (node["schema_name"] or node["table_name"].lower() not in defined):
                yield ".".join(filter(None, [node["catalog_name"], node["schema_name"]])).lower(), node["table_name"]
            inner += [(value, defined) for key, value in node.items() if key != "cte_map"]
        pending.extend(reversed(inner))
