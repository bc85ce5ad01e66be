"""Copies every table from one database to another, of either kind."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any

from sqlalchemy import Table, Text, column, delete, func, insert, inspect, select, table, update
from sqlalchemy.types import TypeEngine

from jobs.errors import ConflictError, SetupError
from jobs.messages import message
from jobs.model.node import NodeState
from jobs.store.db.database import Database
from jobs.store.db.migrate import VERSION_TABLE, migrate, needs_migration
from jobs.store.db.schema import metadata, node_is_present, nodes
from jobs.store.db.service_lock import sole_service
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import JsonText, StoredMessage

_BATCH = 200  # A row of output can hold a megabyte.
_sqlite_counters = table("sqlite_sequence", column("name"), column("seq"))


def move(source: Database, target: Database, *, node_timeout: timedelta) -> None:
    """Copy a database that no service is using, since both copies would run every job."""
    require_ours(source)
    with _kept_from_services(source):
        with source.read() as tx:
            _require_current(tx, source)
            heard = tx.execute(
                select(func.max(nodes.c.heartbeat_at)).where(node_is_present)
            ).scalar()
            if not source.file and heard and heard + node_timeout > tx.now:
                raise _in_use(source)
        fill(target, source)


def fill(target: Database, source: Database) -> None:
    """Copy one consistent view of `source` into an empty database, all or nothing."""
    with _kept_from_services(target), source.read() as reading:
        _require_current(reading, source)
        with target.read() as tx:
            _require_empty(tx, target)  # The migration would change it, so this comes first.
        migrate(target)
        with target.write() as writing:
            writing.lock("schema")  # A service that starts meanwhile waits for this.
            _require_empty(writing, target)
            for each in metadata.sorted_tables:
                _copy_rows(reading, writing, each)
                if each.autoincrement_column is not None:
                    _set_last_id(writing, each, _last_id(reading, each))
            # No node serves the copy, so the first one to do so rescues these nodes' attempts.
            writing.execute(update(nodes).where(node_is_present).values(state=NodeState.LOST))


def require_ours(database: Database) -> None:
    if not database.file or database.file.is_file():  # Connecting would create the file.
        with database.read() as tx:
            if inspect(tx.connection).has_table(VERSION_TABLE):
                return
    raise not_ours(str(database))


def not_ours(place: str) -> SetupError:
    return SetupError(
        message("no_database", "There is no jobclock database at {place}.", place=place)
    )


@contextmanager
def _kept_from_services(database: Database) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(sole_service(database))
        except SetupError:
            raise _in_use(database) from None
        yield


def _in_use(database: Database) -> ConflictError:
    return ConflictError(
        message(
            "database_is_served", "A service is using {place}. Stop it first.", place=str(database)
        )
    )


def _require_current(tx: Transaction, database: Database) -> None:
    if needs_migration(tx):
        raise SetupError(
            message(
                "database_too_old",
                "An older release of jobclock wrote {place}. Serve it once with this release, "
                "or use the older one.",
                place=str(database),
            )
        )


def _require_empty(tx: Transaction, database: Database) -> None:
    for name in metadata.tables.keys() & inspect(tx.connection).get_table_names():
        if tx.execute(select(1).select_from(table(name)).limit(1)).first():
            raise ConflictError(
                message(
                    "database_not_empty",
                    "The database {place} is not empty, so nothing was copied into it.",
                    place=str(database),
                )
            )


def _copy_rows(reading: Transaction, writing: Transaction, each: Table) -> None:
    plain = table(each.name, *(column(one.name, _plain_type(one.type)) for one in each.c))
    key = [plain.c[one.name] for one in each.primary_key]
    with reading.execute(select(plain).order_by(*key).execution_options(yield_per=_BATCH)) as rows:
        for batch in rows.partitions():
            writing.execute_each(insert(plain), [row._asdict() for row in batch])


def _plain_type(kind: TypeEngine[Any]) -> TypeEngine[Any]:
    """JSON is copied as the text that it is, so that a damaged value is kept for its repair."""
    return Text() if isinstance(kind, JsonText | StoredMessage) else kind


def _last_id(tx: Transaction, each: Table) -> int:
    """Return the highest id that was ever given out, since a deleted run's must not return."""
    (key,) = each.primary_key
    if tx.on_postgres:
        counter = select(func.pg_sequence_last_value(_sequence(each)))
    else:
        counter = select(_sqlite_counters.c.seq).filter_by(name=each.name)
    return max(tx.execute(query).scalar() or 0 for query in (counter, select(func.max(key))))


def _set_last_id(tx: Transaction, each: Table, last: int) -> None:
    if not last:
        return
    if tx.on_postgres:
        tx.execute(select(func.setval(_sequence(each), last)))
    else:
        tx.execute(delete(_sqlite_counters).filter_by(name=each.name))
        tx.execute(insert(_sqlite_counters).values(name=each.name, seq=last))


def _sequence(each: Table) -> object:
    (key,) = each.primary_key
    return func.pg_get_serial_sequence(each.name, key.name)
