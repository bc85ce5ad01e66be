"""Blackout calendars."""

from datetime import datetime

from jobs.admin.lookup import is_storable
from jobs.admin.older_nodes import refuse_new_calendar_entries
from jobs.admin.references import refuse_if_used
from jobs.admin.stale_writes import refuse_if_stale
from jobs.errors import NotFoundError
from jobs.model.access import Actor, Role
from jobs.model.base import Notice
from jobs.model.calendars import Blackouts, Calendar, CalendarRequest, calendar_not_found
from jobs.model.fields import normal_name
from jobs.model.requests import KeyName
from jobs.model.validation import as_mapping, validated
from jobs.rules.links import Link
from jobs.settings import Settings
from jobs.store.access import audit
from jobs.store.catalog import calendars, jobs
from jobs.store.queue.calendar_changes import lock_jobs_moved_by, save_calendars
from jobs.store.store import Store

_READ_ONLY = Calendar.model_fields.keys() - Blackouts.model_fields.keys()


class CalendarAdmin:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings

    def listed(self, actor: Actor) -> list[Calendar]:
        actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return [_with_warnings(each, tx.now) for each in calendars.by_name(tx).values()]

    def put(self, actor: Actor, name: str, data: object) -> Calendar:
        """A client may send back a calendar as it got it."""
        actor.require(Role.ADMIN)
        name = validated(KeyName, {"name": name}).name
        given = {key: value for key, value in as_mapping(data).items() if key not in _READ_ONLY}
        request = validated(CalendarRequest, given)
        with self._store.write() as tx:
            jobs.lock_definitions(tx)
            old = calendars.by_name(tx, [name]).get(name)
            refuse_if_stale(name, old, request.expected_version)
            refuse_new_calendar_entries(tx, self._settings, [request])
            moving = lock_jobs_moved_by(tx, [name])
            tx.read_clock_again()
            save_calendars(tx, {name: (request, actor.name)}, moving)
            audit.note(tx, actor, "calendar.set", name)
            return _with_warnings(calendars.by_name(tx, [name])[name], tx.now)

    def delete(self, actor: Actor, name: str) -> None:
        actor.require(Role.ADMIN)
        name = normal_name(name)
        with self._store.write() as tx:
            jobs.lock_definitions(tx)
            if not (is_storable(name) and calendars.remove(tx, name)):
                raise NotFoundError(calendar_not_found(name))
            refuse_if_used(tx, Link.BLACKOUT, name)
            audit.note(tx, actor, "calendar.deleted", name)


def _with_warnings(calendar: Calendar, now: datetime) -> Calendar:
    warning = calendar.running_out(calendar.name, now)
    return calendar.model_copy(update={"warnings": [Notice.of(warning)]}) if warning else calendar
