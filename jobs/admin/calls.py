"""Scheduling, finding and cancelling calls. What programs do to single calls is not audited."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, cast
from uuid import uuid4

from jobs.admin.lookup import find_job, is_storable, refuse_if_external
from jobs.admin.older_nodes import refuse_beside_first_release
from jobs.errors import ConflictError, InvalidInputError, NotFoundError
from jobs.messages import excerpt, message
from jobs.model import refusals
from jobs.model.access import Access, Actor, ActorKind, Role
from jobs.model.base import Page
from jobs.model.calls import Call, CallRequest, CallsRequest, ScheduledCall, ScheduledCalls
from jobs.model.pydantic_errors import MOST_PROBLEMS
from jobs.model.queries import CallQuery
from jobs.model.timing import in_zone
from jobs.model.validation import as_mapping, validated
from jobs.rules import reasons
from jobs.rules.events import Signal
from jobs.rules.run_inputs import CallInputs
from jobs.rules.stored_job import StoredJob
from jobs.settings import Settings
from jobs.store.access import audit
from jobs.store.catalog import calls
from jobs.store.catalog.calls import StoredCall
from jobs.store.queue.calls import cancel_queued
from jobs.store.store import Store


class CallAdmin:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings

    def schedule(self, actor: Actor, job: str, data: object) -> ScheduledCall | ScheduledCalls:
        """`data` is one call, or several under `calls`."""
        access = actor.access(Role.OPERATOR)
        if "calls" in as_mapping(data):
            requests = validated(CallsRequest, data).calls
            return ScheduledCalls(calls=self._save(access, job, requests, "calls.{}."))
        return self.schedule_one(actor, job, data)

    def schedule_one(self, actor: Actor, job: str, data: object) -> ScheduledCall:
        access = actor.access(Role.OPERATOR)
        return self._save(access, job, [validated(CallRequest, data)], "")[0]

    def page(self, actor: Actor, job: str, query: CallQuery) -> Page[Call]:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            stored = find_job(tx, access, job)
            found, cursors = calls.page(tx, stored.id, query)
        return Page(items=[Call(**_shown(stored, each)) for each in found], **cursors._asdict())

    def cancel(self, actor: Actor, job: str, key: str) -> None:
        """This also stops the call's run, if no node has taken that yet."""
        access = actor.access(Role.OPERATOR)
        with self._store.write() as tx:
            stored = find_job(tx, access, job)
            if is_storable(key):
                removed = calls.remove(tx, stored.id, [key])
                if cancel_queued(tx, stored.id, key, reasons.stopped(actor.name)) or removed:
                    if actor.kind is ActorKind.USER:
                        audit.note(tx, actor, "calls.cancelled", audit.of_job(stored), key=key)
                    return
        raise NotFoundError(
            message("call_not_found", "No call is waiting with the key “{key}”.", key=excerpt(key))
        )

    def cancel_all(self, actor: Actor, job: str) -> int:
        """Calls that are scheduled meanwhile are kept."""
        access = actor.access(Role.OPERATOR)
        with self._store.read() as tx:
            stored, last = find_job(tx, access, job), calls.last_id(tx)
        count, removed = 0, 1
        while removed:
            with self._store.write() as tx:
                count += (removed := calls.remove_some(tx, stored.id, up_to_id=last))
                if not removed:
                    count += cancel_queued(tx, stored.id, None, reasons.stopped(actor.name))
                    if count:
                        audit.note(tx, actor, "calls.cancelled", audit.of_job(stored), calls=count)
        return count

    def _save(
        self, access: Access, job: str, requests: Sequence[CallRequest], place: str
    ) -> list[ScheduledCall]:
        with self._store.write() as tx:
            stored = find_job(tx, access, job)
            if not calls.keep_job(tx, stored.id):
                raise NotFoundError(refusals.job_not_found(job))
            _check(stored, requests, place)
            refuse_beside_first_release(tx, self._settings, "calls")
            wanted = [
                (_new_call(stored, each, access.actor, tx.now), each.replace) for each in requests
            ]
            added = calls.add(tx, stored.id, wanted)
            # Polling finds the later ones in time.
            soon = tx.now + 2 * self._settings.poll_interval
            if any(each.created and each.call.due_at < soon for each in added):
                tx.events.append(Signal.CALLS)
        return [
            ScheduledCall(**_shown(stored, each.call), created=each.created, replaced=each.replaced)
            for each in added
        ]


def _check(job: StoredJob, requests: Sequence[CallRequest], place: str) -> None:
    if job.unreadable:
        raise ConflictError(job.unreadable.cause)
    refuse_if_external(job)
    problems = [
        problem
        for index, request in enumerate(requests)
        for problem in request.problems_for(job.definition, place.format(index))
    ]
    if problems:
        raise InvalidInputError(problems[:MOST_PROBLEMS])


def _new_call(job: StoredJob, request: CallRequest, actor: Actor, now: datetime) -> StoredCall:
    due_at = in_zone(request.at, job.rules.schedule.zone) if request.at else now
    return StoredCall(
        job_id=job.id,
        key=request.key or uuid4().hex,
        due_at=(due_at + request.delay if request.delay else due_at).astimezone(UTC),
        inputs=cast(CallInputs, request.inputs()) or None,
        created_by=actor.name,
        created_at=now,
    )


def _shown(job: StoredJob, call: StoredCall) -> dict[str, Any]:
    return {**call._asdict(), **(call.inputs or {}), "job": job.name}
