"""A store in Postgres. Its transactions are fenced, outlive a lost connection, and are applied once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from seed_assets.errors import ClusterError, SeedError
from seed_assets.storage.cluster import dialect, leases, postgres
from seed_assets.storage.cluster.places import Place
from seed_assets.storage.cluster.postgres import Connection, Link

# The number commits with the rest. If the first attempt is still under way, this waits for its end.
_NUMBER = """
INSERT INTO commits VALUES ($1, $2, now())
ON CONFLICT (session) DO UPDATE SET number = $2, at = now() WHERE commits.number < $2
"""

_versions: dict[tuple[Place, str], int] = {}


@dataclass
class Statement:
    query: str
    batch: list[list[object]]
    is_many: bool = False
    answer: tuple[list[Any], int] = field(default_factory=lambda: ([], 0))
    is_relied_on: bool = False

    def run(self, connection: Connection) -> None:
        cursor = connection.cursor()
        if self.is_many:
            cursor.executemany(self.query, self.batch)
        else:
            cursor.execute(self.query, self.batch[0])
        answer = postgres.rows_of(cursor), cursor.rowcount
        if self.is_relied_on and answer != self.answer:
            raise ClusterError("what was read from Postgres changed while the connection was lost; try again")
        self.answer = answer

    @property
    def rowcount(self) -> int:
        self.is_relied_on = True
        return self.answer[1]

    def fetchall(self) -> list[Any]:
        self.is_relied_on = True
        return self.answer[0]

    def fetchone(self) -> Any:
        return next(iter(self), None)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fetchall())


class _Transaction:
    """Keeps its statements, to run them again on a new connection."""

    def __init__(self, place: Place, store: str, link: Link) -> None:
        self._place, self._store, self._link = place, store, link
        self._done: list[Statement] = []
        self._open_on: Connection | None = None
        link.transactions += 1

    def run(self, statement: Statement) -> None:
        self._link.attempt(lambda connection: statement.run(connection) if self._resume(connection) else None)
        self._done.append(statement)

    def commit(self) -> None:
        if self._done:
            self._link.attempt(lambda connection: connection.execute("COMMIT" if self._resume(connection) else "ABORT"))

    def _resume(self, connection: Connection) -> bool:
        """False if it turns out to have been committed."""
        if connection is not self._open_on:
            connection.execute("BEGIN")
            if not connection.execute(_NUMBER, [self._link.session, self._link.transactions]).rowcount:
                return False
            # A store has one writer at a time, as in SQLite.
            postgres.take_turn(connection, self._place.schema, self._store)
            leases.pin(connection, self._place)
            for statement in self._done:
                statement.run(connection)
            self._open_on = connection
        return True


class Store:
    """Holds a connection only during a statement or a transaction."""

    def __init__(self, place: Place, name: str, schema: str, version: int) -> None:
        self._place, self._name = place, name
        self._transaction: _Transaction | None = None
        if (place, name) not in _versions:
            with postgres.borrowing(place) as link:
                _versions[place, name] = link.attempt(lambda connection: self._prepare(connection, schema, version))
        if (found := _versions[place, name]) > version:
            raise SeedError(f'"{name}" in Postgres has format {found}, from a newer Seed Assets; upgrade to open it')

    def execute(self, query: str, values: Sequence[Any] = (), /) -> Statement:
        return self._run(Statement(dialect.query(query), [dialect.values(values)]))

    def executemany(self, query: str, rows: Iterable[Sequence[Any]], /) -> Statement:
        statement = Statement(dialect.query(query), [dialect.values(row) for row in rows], is_many=True)
        return self._run(statement) if statement.batch else statement

    def close(self) -> None:
        pass

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with postgres.borrowing(self._place) as link:
            self._transaction = transaction = _Transaction(self._place, self._name, link)
            try:
                yield
            finally:
                self._transaction = None
            transaction.commit()

    def _run(self, statement: Statement) -> Statement:
        if self._transaction:
            self._transaction.run(statement)
        elif statement.query.lstrip().startswith("SELECT"):
            with postgres.borrowing(self._place) as link:
                link.attempt(statement.run)
        else:
            with self.transaction():
                self._run(statement)
        return statement

    def _prepare(self, connection: Connection, schema: str, version: int) -> int:
        query = "SELECT version FROM stores WHERE name = $1"
        if found := connection.execute(query, [self._name]).fetchone():
            return int(found[0])
        with connection.transaction():
            create(connection, self._name, schema, version)
        return self._prepare(connection, schema, version)


def create(connection: Connection, name: str, schema: str, version: int) -> None:
    query = "INSERT INTO stores VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
    if connection.execute(query, [name, version, schema]).rowcount:
        connection.execute(dialect.schema(schema))
