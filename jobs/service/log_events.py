"""Logs what transactions have committed."""

from jobs.log import log
from jobs.model.run import FAILURES, NOT_RUN
from jobs.rules.events import (
    ApprovalWanted,
    CommitsLost,
    Event,
    JobPausedByFault,
    JobUnreadable,
    RetryPlanned,
    RunEnded,
)
from jobs.rules.expectations import is_unexpected
from jobs.rules.reasons import BLACKOUT_CODE, span_may_repeat

_TROUBLE = FAILURES | NOT_RUN


def log_event(event: Event) -> None:
    match event:
        case RunEnded(run_id, _, job, status, reason, due_at, started_at, finished_at):
            as_planned = reason is not None and reason.code == BLACKOUT_CODE
            is_trouble = (status in _TROUBLE and not as_planned) or is_unexpected(reason)
            write = log.warning if is_trouble else log.info
            took = round((finished_at - started_at).total_seconds(), 3) if started_at else None
            due = due_at if status in NOT_RUN else None
            write(f"run.{status}", job=job, run=run_id, due=due, seconds=took, detail=reason)
        case RetryPlanned(job, failed, ready_at):
            log.warning(
                "run.retrying",
                job=job,
                run=failed.run_id,
                attempt=failed.number + 1,
                at=ready_at.replace(microsecond=0),
                detail=failed.error,
            )
        case ApprovalWanted(run_id, _, job, step):
            log.info("run.awaiting_approval", job=job, run=run_id, step=step)
        case JobPausedByFault(job, reason):
            log.error("job.paused", job=job, detail=reason)
        case JobUnreadable(job, cause):
            log.error("job.unreadable", job=job, detail=cause)
        case CommitsLost(since, until):
            detail = span_may_repeat(since, until)
            log.error("database.commits_lost", since=since, until=until, detail=detail)
