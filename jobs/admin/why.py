"""Says in a sentence why a job did, did not or has not yet run at some time."""

from collections.abc import Iterator
from datetime import datetime
from functools import reduce

from jobs.admin.lookup import find_job
from jobs.errors import BadValueError
from jobs.messages import Message, Param, excerpt, joined, message, verbatim
from jobs.model.access import EVERYTHING, Actor, Role
from jobs.model.calls import call_waits
from jobs.model.queries import RunQuery, WhyQuery
from jobs.model.run import NOT_RUN, Explanation, Run, Status, StepStatus
from jobs.model.timing import in_zone
from jobs.rules import reasons, step_reasons
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.expectations import UNEXPECTED_CODE
from jobs.rules.pings import MAY_BE_LOST
from jobs.rules.stored_job import Pause, StoredJob, StoredVersion
from jobs.schedule.triggers import TICK
from jobs.store.catalog import calendars, calls, versions
from jobs.store.db.transaction import Transaction
from jobs.store.reports import runs
from jobs.store.store import Store

_ONLY_PINGED = message("why_only_pinged", "The job has no schedule, so no ping is awaited.")
_ON_DEMAND = message("why_on_demand", "The job has no schedule: it runs only when it is started.")


class Explainer:
    def __init__(self, store: Store) -> None:
        self._store = store

    def why(self, actor: Actor, job: str, query: WhyQuery) -> Explanation:
        """Without a time, it is about the job's latest run or what holds it up now."""
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            stored = find_job(tx, access, job)
            try:
                at = query.at and in_zone(query.at, stored.rules.schedule.zone)
                if query.call:
                    found = _of_call(tx, stored, query.call)
                else:
                    found = _at_time(tx, stored, at) if at else _at_present(tx, stored)
                answer = _about_run(found, stored) if isinstance(found, Run) else found
            except BadValueError as error:
                found = answer = reasons.broken_schedule(error.message)
        return Explanation(
            code=answer.code, detail=str(answer), run=found if isinstance(found, Run) else None
        )


def _at_present(tx: Transaction, job: StoredJob) -> Run | Message:
    latest = next(iter(runs.page(tx, EVERYTHING, RunQuery(limit=1), job_id=job.id).items), None)
    if job.unreadable:
        return job.unreadable.cause
    if job.pause and not (latest and latest.active):
        return _paused(job, job.pause)
    if job.next_run_at and job.next_run_at <= tx.now:
        return _not_planned(job, job.next_run_at)
    if latest:
        return latest
    if job.next_run_at:
        return _coming(tx, job, job.next_run_at)
    if due_at := calls.next_due_at(tx, job.id):
        return message("why_next_call", "The next call is due at {time}.", time=_local(job, due_at))
    return _not_due(tx, job, tx.now)


def _of_call(tx: Transaction, job: StoredJob, key: str) -> Run | Message:
    waiting = calls.find(tx, job.id, [key])
    if not waiting:
        return runs.last_of_call(tx, job.id, key) or message(
            "why_no_call",
            "No call is waiting with the key “{key}”, and no run that is still kept came from one. "
            "A cancelled call leaves no record.",
            key=excerpt(key),
        )
    due_at, reason = waiting[0].due_at, None
    if job.unreadable:
        reason = job.unreadable.cause
    elif job.pause:
        reason = _paused(job, job.pause)
    elif due_at <= tx.now:
        reason = message(
            "calls_ahead", "It joins the queue when the calls before it have made room."
        )
    facts: dict[str, Param] = {"key": excerpt(key), "time": _local(job, due_at)}
    if reason:
        return message(
            "why_call_held",
            "The call “{key}”, due at {time}, has to wait. {reason}",
            **facts,
            reason=reason,
        )
    return call_waits(key, _local(job, due_at))


def _at_time(tx: Transaction, job: StoredJob, at: datetime) -> Run | Message:
    version = versions.current_at(tx, job.id, at)
    record = runs.last_scheduled(tx, job.id, until=at)
    if record and record.due_at == at:  # A single time can be a moment older than its job.
        return record
    if version is None:
        return message(
            "why_not_created",
            "The job did not exist at {time}: it was created at {created}.",
            time=_local(job, at),
            created=_local(job, job.created_at),
        )
    blackouts = _blackouts(tx, version)
    is_due = blackouts.times.next_after(at - TICK) == at
    if record and record.due_until and at <= record.due_until and (is_due or version.unreadable):
        return record
    if version.unreadable:
        return version.unreadable.cause
    if version.pause and not (version.pause.until and version.pause.until <= at):
        return _paused(job, version.pause)
    if not is_due and version.rules.schedule.next_after(at - TICK) == at:
        return message(
            "why_moved",
            "The due time {time} is in a blackout, so it moves to {destination}.",
            time=_local(job, at),
            destination=_local(job, blackouts.destination_of(at)),
        )
    if not is_due:
        return _not_due(tx, version, at)
    if at > tx.now:
        return _coming(tx, job, at)
    if job.next_run_at and job.next_run_at <= at:
        return _not_planned(job, at)
    return message(
        "why_forgotten",
        "The job was due at {time}, but that record is no longer kept.",
        time=_local(job, at),
    )


def _about_run(run: Run, job: StoredJob) -> Message:
    facts: dict[str, Param] = {"run": run.id, "time": _local(job, run.due_at)}
    reason = verbatim(run.reason.detail if run.reason else "")
    if run.status is Status.MISSED and run.reason and run.reason.code == MAY_BE_LOST.code:
        return message(
            "why_may_have_run",
            "It is not known whether the job ran at {time}. {reason}",
            **facts,
            reason=reason,
        )
    if run.status in NOT_RUN and run.due_until and run.due_until > run.due_at:
        return message(
            "why_stretch_not_run",
            "The job did not run from {time} to {until}. {reason}",
            time=_local(job, run.due_at),
            until=_local(job, run.due_until),
            reason=reason,
        )
    if run.status in NOT_RUN:
        return message(
            "why_not_run", "The job did not run at {time}. {reason}", **facts, reason=reason
        )
    if run.reason and run.reason.code == step_reasons.AWAITING_APPROVAL_CODE:
        return message(
            "why_awaiting_approval",
            "Run {run}, due at {time}, has begun. {reason}",
            **facts,
            reason=reason,
        )
    if run.status is Status.QUEUED:
        return message(
            "why_queued", "Run {run}, due at {time}, is queued. {reason}", **facts, reason=reason
        )
    if run.status is Status.RUNNING and run.reason and run.reason.code == reasons.SERVICE_AWAY_CODE:
        return message(
            "why_service_away",
            "Run {run}, due at {time}, has begun. {reason}",
            **facts,
            reason=reason,
        )
    if run.status is Status.RUNNING and run.reason:
        return message(
            "why_stopping",
            "Run {run}, due at {time}, is stopping. {reason}",
            **facts,
            reason=reason,
        )
    if run.status is Status.RUNNING:
        running = message("why_running", "Run {run}, due at {time}, is still running.", **facts)
        return reduce(joined, _about_steps(run), running)
    if run.status is Status.SUCCEEDED and run.reason and run.reason.code == UNEXPECTED_CODE:
        return message(
            "why_unexpected",
            "Run {run}, due at {time}, succeeded. {reason}",
            **facts,
            reason=reason,
        )
    if run.status is Status.SUCCEEDED:
        return message("why_succeeded", "Run {run}, due at {time}, ran and succeeded.", **facts)
    return message(
        "why_unsuccessful",
        "Run {run}, due at {time}, did not succeed. {reason}",
        **facts,
        reason=reason,
    )


def _about_steps(run: Run) -> Iterator[Message]:
    if names := [step.name for step in run.steps if step.status is StepStatus.RUNNING]:
        yield message("why_steps", "Steps that are running: {steps}.", steps=", ".join(names))
    for step in run.steps:
        if step.status is StepStatus.AWAITING_APPROVAL:
            yield step_reasons.awaiting_approval(step.name)


def _paused(job: StoredVersion, pause: Pause) -> Message:
    facts: dict[str, Param] = {"name": pause.by, "time": _local(job, pause.at)}
    answer = message("why_paused", "{name} paused the job at {time}.", **facts)
    if pause.until:
        answer = message(
            "why_paused_until",
            "{name} paused the job at {time}, until {until}.",
            **facts,
            until=_local(job, pause.until),
        )
    if pause.reason:
        return message(
            "why_paused_because",
            "{paused} The reason: {reason}",
            paused=answer,
            reason=pause.reason,
        )
    return answer


def _not_due(tx: Transaction, job: StoredVersion, at: datetime) -> Message:
    schedule = _blackouts(tx, job).times
    # No due time of this version comes before the version itself.
    before = schedule.last_times(job.updated_at, at, 1)
    nearby = [*before, *filter(None, [schedule.next_after(at)])]
    if nearby:
        return message(
            "why_not_due",
            "{time} is not a due time of this job. The nearest is {nearest}.",
            time=_local(job, at),
            nearest=_local(job, min(nearby, key=lambda time: abs(time - at))),
        )
    if job.rules.schedule.triggers:
        return message("no_time_left", "This schedule has no due time left.")
    if leaders := dict.fromkeys([*job.definition.after, *job.definition.after_failure]):
        return message(
            "why_follows",
            "The job has no schedule: it follows the runs of {jobs}.",
            jobs=", ".join(leaders),
        )
    return _ONLY_PINGED if job.definition.is_external else _ON_DEMAND


def _coming(tx: Transaction, job: StoredVersion, at: datetime) -> Message:
    if reason := _blackouts(tx, job).reason_at(at):
        return message(
            "why_will_be_skipped",
            "The job will not run at {time}. {reason}",
            time=_local(job, at),
            reason=reason,
        )
    return message(
        "why_not_yet", "The job is due at {time}, which has not come yet.", time=_local(job, at)
    )


def _not_planned(job: StoredVersion, at: datetime) -> Message:
    return message(
        "why_not_planned",
        "The job was due at {time}, and no service has got to it yet.",
        time=_local(job, at),
    )


def _blackouts(tx: Transaction, job: StoredVersion) -> JobBlackouts:
    return JobBlackouts.of(job.rules, calendars.by_name(tx, job.rules.blackouts))


def _local(job: StoredVersion, time: datetime) -> datetime:
    return time.astimezone(job.rules.schedule.zone)
