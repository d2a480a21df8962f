"""Rows that share a key."""

from collections.abc import Sequence

from seed_assets.datasets.tables import alike, complete, listed
from seed_assets.datasets.workspace import Workspace


def split_repeats(
    work: Workspace, relation: str, key: Sequence[str], label: str, among: str = "true"
) -> tuple[str, str | None]:
    """The rows whose key is their own or has a null in it, and a table of the others if there are any.

    Repeats are rare, so whatever is done with them is done to that small table alone.
    """
    if not key:
        return relation, None
    keys = work.table(
        f"{label}_keys",
        f"SELECT {listed(key)} FROM {relation} WHERE {among} AND {complete(key)} GROUP BY ALL HAVING count(*) > 1",
    )
    if not work.rows(f"FROM {keys} LIMIT 1"):
        return relation, None
    join = f"JOIN {keys} AS k ON {alike(key, 'r', 'k')}"
    return f"(FROM {relation} AS r ANTI {join})", work.table(f"{label}_repeats", f"FROM {relation} AS r SEMI {join}")


def marked(single: str, repeats: str | None, repeated: str = "true") -> str:
    """Both parts as one again, with `_repeated`."""
    rest = f"UNION ALL SELECT *, {repeated} FROM {repeats}" if repeats else ""
    return f"(SELECT *, false AS _repeated FROM {single} {rest})"
