"""Stores what attempts report, and checks a run's values against what its job expects."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select, update

from jobs.messages import Message
from jobs.model.reports import Progress, numbers_in
from jobs.model.run import Status
from jobs.rules.expectations import RECENT_SUCCESSES, Expectations, why_unexpected
from jobs.rules.run_reports import values_of_run, values_of_workflow
from jobs.rules.run_state import AttemptState
from jobs.store.catalog import job_reports
from jobs.store.db.batch import among
from jobs.store.db.schema import attempts, runs
from jobs.store.db.transaction import Transaction
from jobs.store.queue import steps

_RUNS_SEARCHED = 1000
_VALUES = select(*attempts.c["id", "reported_values"]).where(among(attempts.c.id, bindparam("ids")))


class AttemptReport(NamedTuple):
    attempt_id: int
    run_id: int
    progress: Progress | None
    values: Mapping[str, Any]
    """They are empty until the attempt ends."""
    state: Mapping[str, str | None]
    """The names that have changed. None removes one."""
    is_of_a_step: bool = False


def save_on_attempts(
    tx: Transaction, node_id: str, reports: Sequence[AttemptReport]
) -> list[tuple[str, AttemptReport]]:
    """Return the reports of the attempts that the node still has, each with its job's id."""
    accepted = []
    for report in reports:
        progress = report.progress and report.progress.model_dump(mode="json")
        statement = (
            update(attempts)
            .where(attempts.c.id == report.attempt_id, attempts.c.claim == node_id)
            .where(attempts.c.status.in_([Status.QUEUED, Status.RUNNING]))
            .values(progress=progress, reported_values=report.values or None)
        )
        if job_id := tx.execute(statement.returning(attempts.c.job_id)).scalar():
            accepted.append((job_id, report))
    return accepted


def save_on_jobs(tx: Transaction, accepted: Sequence[tuple[str, AttemptReport]]) -> None:
    news = [(job_id, report) for job_id, report in accepted if report.state or report.values]
    locked = job_reports.lock(tx, {job_id for job_id, _ in news}) if news else set()
    for job_id, report in news:
        if job_id in locked and report.state:
            state = job_reports.state_of(tx, job_id).values
            job_reports.set_state(tx, job_id, {**state, **report.state})
        if job_id in locked and (numbers := numbers_in(report.values)):
            job_reports.set_numbers(tx, job_id, numbers, keep_others=report.is_of_a_step)


def check_values(
    tx: Transaction, job_id: str, run_id: int, expected: Expectations
) -> Message | None:
    """Say how the values of a run miss what is expected, if they do."""
    earlier: Sequence[int] = []
    if any(each.drop for each in expected.values()):
        recent = select(*runs.c["id", "status"]).where(runs.c.job_id == job_id, runs.c.id < run_id)
        last = recent.order_by(runs.c.id.desc()).limit(_RUNS_SEARCHED).subquery()
        query = select(last.c.id).where(last.c.status == Status.SUCCEEDED)
        earlier = (
            tx.execute(query.order_by(last.c.id.desc()).limit(RECENT_SUCCESSES)).scalars().all()
        )
    values = values_by_run(tx, [run_id, *earlier])
    return why_unexpected(expected, values.pop(run_id), list(values.values()))


def values_by_run(tx: Transaction, run_ids: Collection[int]) -> dict[int, dict[str, Any]]:
    workflows = tx.pairs(select(*runs.c["id", "workflow"]).where(among(runs.c.id, run_ids)))
    of_runs = steps.of_runs(tx, [run_id for run_id, text in workflows.items() if text])
    query = select(*attempts.c["run_id", "task", "reported_values"]).order_by(attempts.c.id)
    plain = [run_id for run_id, text in workflows.items() if not text]
    tried = defaultdict(list)
    for run_id, task, values in tx.execute(query.where(among(attempts.c.run_id, plain))):
        tried[run_id].append((task, values))
    return {
        run_id: values_of_workflow(text, of_runs[run_id]) if text else values_of_run(tried[run_id])
        for run_id, text in workflows.items()
    }


def values_of_tasks(tx: Transaction, latest: Sequence[AttemptState]) -> list[Mapping[str, Any]]:
    reported = tx.pairs(_VALUES, {"ids": [each.id for each in latest]})
    return [reported[each.id] or {} for each in latest]
