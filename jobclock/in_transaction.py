"""Writes calls within an application's own transaction, into the service's PostgreSQL tables."""

import json
import unicodedata
from datetime import UTC, timedelta
from inspect import iscoroutinefunction
from typing import Any

from sqlalchemy import text

from jobclock.calls import Call, NewCall, check_against_job
from jobclock.errors import JobclockError, message
from jobclock.service_link import not_synced

# The tables may be in a schema that is not on the application's search path, and the application
# may have a table `jobs` of its own. This index has a name that only we use.
_SCHEMAS = """
    SELECT CAST(CAST(relnamespace AS regnamespace) AS text), pg_table_is_visible(oid)
    FROM pg_class WHERE relname = 'jobclock_one_call_per_key'
"""
_JOB = """
    SELECT id, definition FROM {schema}.jobs JOIN {schema}.job_versions USING (version)
    WHERE job_id = id AND jobs.name = :name
"""
_INSERT = """
    INSERT INTO {schema}.job_calls (job_id, key, due_at, inputs, created_by, created_at)
    VALUES (
        :job, :key,
        coalesce(CAST(:at AS timestamptz), clock_timestamp()) + make_interval(secs => :seconds),
        :inputs, :by, clock_timestamp()
    )
    ON CONFLICT DO NOTHING RETURNING due_at, due_at - created_at
"""
_FIND = "SELECT due_at FROM {schema}.job_calls WHERE job_id = :job AND key = :key"
_DELETE = "DELETE FROM {schema}.job_calls WHERE job_id = :job AND key = :key RETURNING key"
_WAKE_THE_SERVICE = "SELECT pg_notify('jobclock', 'application calls')"
_SOON = timedelta(minutes=1)  # Polling finds the later ones in time.


class InTransaction:
    """Its own refusals leave the transaction usable."""

    def __init__(self, connection: Any, *, by: str) -> None:
        self._connection, self._by = connection, by
        self._schema = ""
        bind = connection.get_bind() if hasattr(connection, "get_bind") else connection
        if not hasattr(connection, "commit") or iscoroutinefunction(connection.commit):
            bind = None
        if getattr(getattr(bind, "dialect", None), "name", None) != "postgresql":
            raise JobclockError(
                message(
                    "bad_connection",
                    "connection takes an SQLAlchemy Session or Connection on PostgreSQL. "
                    "An async one needs schedule_async or cancel_async.",
                )
            )
        found = self._rows(_SCHEMAS)
        usable = [name for name, is_on_path in found if is_on_path or len(found) == 1]
        if not usable:
            raise JobclockError(
                message(
                    "other_database",
                    "This connection does not lead to the service's tables. Give JOBCLOCK_DB the "
                    "application's database, or schedule without connection.",
                )
            )
        self._schema = usable[0].replace(":", r"\:")

    def schedule(self, job: str, call: NewCall) -> Call:
        job_id, definition = self._job(job)
        check_against_job(call, json.loads(definition))
        which = {"job": job_id, "key": call.key}
        values = {
            "at": call.at,
            "seconds": call.delay.total_seconds(),
            "inputs": json.dumps(call.inputs) if call.inputs else None,
            "by": self._by,
        }
        replaced = False
        # Another round is needed only if someone else adds or removes the key meanwhile.
        while True:
            replaced |= call.replace and bool(self._rows(_DELETE, **which))
            for due_at, wait in self._rows(_INSERT, **which, **values):
                if wait < _SOON:
                    self._rows(_WAKE_THE_SERVICE)
                return Call(job, call.key, due_at.astimezone(UTC), True, replaced)
            for (due_at,) in () if call.replace else self._rows(_FIND, **which):
                return Call(job, call.key, due_at.astimezone(UTC), False)

    def cancel(self, job: str, key: str) -> bool:
        return bool(self._rows(_DELETE, job=self._job(job)[0], key=key))

    def _job(self, name: str) -> tuple[str, str]:
        for job_id, definition in self._rows(_JOB, name=unicodedata.normalize("NFC", name)):
            return job_id, definition
        raise not_synced(name)

    def _rows(self, statement: str, **values: object) -> list[Any]:
        return list(self._connection.execute(text(statement.format(schema=self._schema)), values))
