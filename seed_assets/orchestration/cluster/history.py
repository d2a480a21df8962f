"""Dagster's Postgres stores, with the URL from the project's settings and calls that wait out a restart."""

import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import psycopg2  # type: ignore[import-untyped]
import sqlalchemy
from dagster._serdes import ConfigurableClassData
from dagster_postgres import PostgresEventLogStorage, PostgresRunStorage, PostgresScheduleStorage
from psycopg.conninfo import conninfo_to_dict

from seed_assets.config.root import project_root
from seed_assets.orchestration.cluster import board
from seed_assets.storage.cluster import outages, postgres
from seed_assets.storage.cluster.places import Place, place_of

T = TypeVar("T", bound=type)

# Takes the place of the process's own engine in the threads of a leader's daemons.
term_engine: ContextVar[sqlalchemy.Engine | None] = ContextVar("term_engine", default=None)

_DIALECT = "postgresql+psycopg2://"


def engine_of(place: Place, name: str, admit: Callable[[Any], None] = lambda _: None) -> sqlalchemy.Engine:
    """`admit` may refuse each new connection, by raising."""

    def connect() -> Any:
        outage = outages.Outage("Postgres", place.postgres, outages.PATIENCE)
        while True:
            try:
                connection = psycopg2.connect(
                    **postgres.DEFAULTS | conninfo_to_dict(place.postgres) | {"application_name": name}
                )
                connection.autocommit = True
                with connection.cursor() as cursor:
                    cursor.execute(f"SET search_path = {board.schema(place)}; SET TIME ZONE 'UTC'")
                    admit(cursor)
                return connection
            except psycopg2.OperationalError as error:
                outage.wait(error)

    return sqlalchemy.create_engine(
        _DIALECT, creator=connect, isolation_level="AUTOCOMMIT", pool_size=2, max_overflow=-1, pool_pre_ping=True
    )


@functools.cache
def _own_engine() -> sqlalchemy.Engine:
    place = place_of(project_root())
    assert place
    return engine_of(place, board.schema(place))


def _repeating(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def repeated(*args: Any, **kwargs: Any) -> Any:
        while True:
            try:
                return method(*args, **kwargs)
            except sqlalchemy.exc.DBAPIError as error:
                if not error.connection_invalidated:
                    raise

    return repeated


def _patient(storage: T) -> T:
    """A call whose connection is lost is made again. At worst, an event is then in the log twice."""
    for name in dir(storage):
        if name[0] != "_" and inspect.isfunction(method := inspect.getattr_static(storage, name)):
            setattr(storage, name, _repeating(method))
    return storage


class _FromSettings:
    """Dagster writes a store's config to files and command lines, so this has none."""

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Any) -> Any:
        return _repeating(cls)(_DIALECT, inst_data=inst_data)

    @property
    def _engine(self) -> sqlalchemy.Engine:
        return term_engine.get() or _own_engine()

    @_engine.setter
    def _engine(self, _: sqlalchemy.Engine) -> None:
        """The stock engine connects anew for every statement."""


@_patient
class RunStorage(_FromSettings, PostgresRunStorage):
    pass


@_patient
class EventStorage(_FromSettings, PostgresEventLogStorage):
    pass


@_patient
class ScheduleStorage(_FromSettings, PostgresScheduleStorage):
    pass
