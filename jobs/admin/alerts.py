"""Reading the alerts that were raised, and snoozing a job's."""

from datetime import datetime

from jobs.admin.job_views import view
from jobs.admin.lookup import find_job
from jobs.errors import InvalidInputError
from jobs.model import refusals
from jobs.model.access import Access, Actor, Role
from jobs.model.alerts import Alert, AlertQuery
from jobs.model.base import Page
from jobs.model.job import Job
from jobs.model.requests import SnoozeRequest
from jobs.model.validation import validated
from jobs.store.access import audit
from jobs.store.alerts import alert_states, outbox
from jobs.store.db.transaction import Transaction
from jobs.store.store import Store


class AlertAdmin:
    def __init__(self, store: Store) -> None:
        self._store = store

    def page(self, actor: Actor, query: AlertQuery) -> Page[Alert]:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return outbox.page(tx, access.scope, query)

    def snooze(self, actor: Actor, job: str, data: object) -> Job:
        access = actor.access(Role.OPERATOR)
        request = validated(SnoozeRequest, data)
        with self._store.write() as tx:
            until = request.end(tx.now)
            if until is None:
                raise InvalidInputError.at("until", refusals.REQUIRED)
            return _set_snooze(tx, access, job, until)

    def unsnooze(self, actor: Actor, job: str) -> Job:
        access = actor.access(Role.OPERATOR)
        with self._store.write() as tx:
            return _set_snooze(tx, access, job, None)


def _set_snooze(tx: Transaction, access: Access, job: str, until: datetime | None) -> Job:
    stored = find_job(tx, access, job, lock=True)
    watch = alert_states.lock(tx, [stored.id])[stored.id]
    if watch.snoozed_until and watch.success_due_at == watch.snoozed_until:
        watch.success_due_at = tx.now  # It was overdue, and waited only for the snooze to end.
    watch.snoozed_until = until
    alert_states.save(tx, [watch])
    if until:
        audit.note(tx, access.actor, "job.snoozed", audit.of_job(stored), until=until.isoformat())
    else:
        audit.note(tx, access.actor, "job.unsnoozed", audit.of_job(stored))
    return view(tx, access.scope, stored)
