"""Reading runs."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, case, func, select

from jobs.model.access import Scope
from jobs.model.base import Notice, Page
from jobs.model.queries import RunQuery
from jobs.model.reports import Progress
from jobs.model.run import Attempt, Run, RunCall, Status, Trigger
from jobs.rules.run_inputs import RunInputs
from jobs.rules.run_reports import progress_of_tasks, values_of_run, values_of_workflow
from jobs.store.db.batch import among
from jobs.store.db.paging import fetch_page
from jobs.store.db.schema import attempt_has_begun, attempts, run_is_scheduled, runs
from jobs.store.db.scopes import teams_of
from jobs.store.db.transaction import Transaction
from jobs.store.queue import steps
from jobs.store.reports import stopping, unattended, waiting
from jobs.store.reports.progress import read_progress
from jobs.store.reports.run_filters import conditions_of
from jobs.store.reports.run_steps import WorkflowView

# An attempt that was cancelled in the queue is not shown, unless it was meant for one node.
_worth_showing = (
    attempts.c.finished_at.is_(None) | attempt_has_begun | attempts.c.pinned_node.is_not(None)
)

# The arguments of a call can be large.
_LISTED = [
    *(column for column in runs.c if column is not runs.c.inputs),
    case((runs.c.call_key.is_(None), runs.c.inputs)).label("inputs"),
]


def find(tx: Transaction, scope: Scope, run_id: int) -> Run | None:
    run = _first(tx, runs.c.id == run_id)
    return run if run and scope.covers(run.team, run.job_id) else None


def started_with_key(tx: Transaction, job_id: str, idempotency_key: str) -> Run | None:
    return _first(tx, runs.c.job_id == job_id, runs.c.idempotency_key == idempotency_key)


def last_of_call(tx: Transaction, job_id: str, key: str) -> Run | None:
    ids = tx.execute(select(runs.c.id).filter_by(call_key=key, job_id=job_id)).scalars().all()
    if not ids:
        return None
    # A rerun may have done what the first run failed to do.
    run_id, reruns = (
        max(ids),
        select(func.max(runs.c.id)).filter_by(job_id=job_id, trigger=Trigger.RERUN),
    )
    while later := tx.execute(
        reruns.where(runs.c.id > run_id, runs.c.parent_id == run_id)
    ).scalar():
        run_id = later
    return _first(tx, runs.c.id == run_id)


def inputs_of(tx: Transaction, run_id: int) -> RunInputs | None:
    return tx.execute(select(runs.c.inputs).where(runs.c.id == run_id)).scalar() or None


def last_scheduled(tx: Transaction, job_id: str, *, until: datetime) -> Run | None:
    """Return the job's latest scheduled run whose first due time is not after `until`."""
    return _first(tx, runs.c.job_id == job_id, run_is_scheduled, runs.c.due_at <= until)


def page(
    tx: Transaction, scope: Scope, query: RunQuery, *, job_id: str | None, skip: int = 0
) -> Page[Run]:
    matching = select(*_LISTED).where(*conditions_of(tx, scope, query, job_id))
    rows, cursors = fetch_page(tx, matching, query, runs.c.id, descending=True, skip=skip)
    return Page(items=_with_attempts(tx, rows), **cursors._asdict())


def count(tx: Transaction, scope: Scope, query: RunQuery, *, job_id: str | None) -> int:
    matching = (
        select(func.count()).select_from(runs).where(*conditions_of(tx, scope, query, job_id))
    )
    return int(tx.execute(matching).scalar_one())


def _first(tx: Transaction, *conditions: ColumnElement[bool]) -> Run | None:
    query = select(runs).where(*conditions).order_by(runs.c.due_at.desc()).limit(1)
    return next(iter(_with_attempts(tx, tx.execute(query).all())), None)


def _with_attempts(tx: Transaction, rows: Sequence[Row[*tuple[Any, ...]]]) -> list[Run]:
    if not rows:
        return []
    of_runs = steps.of_runs(tx, [row.id for row in rows if row.workflow])
    workflows = {row.id: WorkflowView(row.workflow, of_runs[row.id]) for row in rows}
    teams = teams_of(tx, {row.job_id for row in rows})
    tried = defaultdict(list)
    query = select(attempts).where(
        among(attempts.c.run_id, (row.id for row in rows)), _worth_showing
    )
    for each in tx.execute(query.order_by(attempts.c.id)):
        shown = {
            "node": each.node or each.pinned_node,
            "error": Notice.maybe(each.error),
            "progress": read_progress(each.progress),
            "values": each.reported_values or {},
            "item": workflows[each.run_id].item(each.step, each.step_task),
        }
        tried[each.run_id].append(Attempt(**{**each._mapping, **shown}))
    queued = [row.id for row in rows if row.status is Status.QUEUED]
    waits = waiting.reasons_of(tx, queued) | {
        run_id: reason for run_id in queued if (reason := workflows[run_id].awaited_approval())
    }
    stops = stopping.reasons_of(tx, [row.id for row in rows if row.status is Status.RUNNING])
    present = (
        waits | stops | unattended.reasons_of(tx, [row.id for row in rows if not row.finished_at])
    )
    return [
        Run(
            **{
                **row._mapping,
                "job": row.job_name,
                "team": teams.get(row.job_id),
                "due_until": row.due_until or row.due_at,
                "due_count": row.due_count if row.due_until else 1,
                "reason": Notice.maybe(row.reason or row.stop_reason or present.get(row.id)),
                "params": row.params or {},
                "attempts": tried[row.id],
                "progress": _progress(tried[row.id]),
                "values": values_of_workflow(row.workflow, of_runs[row.id])
                if row.workflow
                else values_of_run((each.task, each.values) for each in tried[row.id]),
                "steps": workflows[row.id].steps(),
                "call": _call(row),
                "moved_from": (row.inputs or {}).get("moved_from", []),
            }
        )
        for row in rows
    ]


def _call(row: Row[*tuple[Any, ...]]) -> RunCall | None:
    if call := (row.inputs or {}).get("call"):
        return RunCall(key=call["key"], args=call.get("args", []), kwargs=call.get("kwargs", {}))
    return RunCall(key=row.call_key) if row.call_key else None


def _progress(tried: Sequence[Attempt]) -> Progress | None:
    return progress_of_tasks(
        [each.progress for each in tried if each.progress and not each.finished_at]
    )
