"""Starts the jobs that follow a run, in the transaction that ends it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from sqlalchemy import bindparam, select, update

from jobs.errors import BadValueError
from jobs.model.calendars import Blackouts
from jobs.model.run import FAILURES, Status, Trigger
from jobs.rules import reasons
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.events import RunEnded
from jobs.rules.links import Link
from jobs.rules.new_runs import JobRef, Origin, RunRequest
from jobs.rules.run_inputs import Parent
from jobs.rules.stored_job import StoredJob
from jobs.rules.stretch import NotRun, Stretch
from jobs.store.catalog import calendars
from jobs.store.catalog import jobs as job_store
from jobs.store.db.batch import among
from jobs.store.db.schema import job_links, jobs, runs
from jobs.store.db.transaction import Transaction
from jobs.store.queue.enqueue import enqueue
from jobs.store.queue.reported import values_by_run

_LINK_OF = {Status.SUCCEEDED: Link.AFTER, **dict.fromkeys(FAILURES, Link.AFTER_FAILURE)}
_FOLLOWERS = (
    select(jobs.c.id, job_links.c.link, job_links.c.job_id)
    .join_from(jobs, job_links, job_links.c.name == jobs.c.name)
    .where(among(jobs.c.id, bindparam("job_ids")))
)
_SET_FOLLOW_UP_IDS = update(runs).where(runs.c.id == bindparam("run_id"))


def start_follow_ups(tx: Transaction, ended: Sequence[RunEnded]) -> None:
    """This locks jobs after runs, while a pause or a replacing start locks runs after jobs.

    If both meet on one follower, PostgreSQL undoes one: a duty tries again, a request gets 503.
    """
    parents = _parents_by_follower(tx, [run for run in ended if run.status in _LINK_OF])
    followers = [
        job
        for job in job_store.find_all(tx, "id", parents, lock=True)
        if job.definition.enabled and job.rules.schedule.is_open_at(tx.now)
    ]
    known = calendars.by_name(tx, {name for job in followers for name in job.rules.blackouts})
    followed = {parent.run_id for job in followers for parent in parents[job.id]}
    values = values_by_run(tx, followed) if followed else {}
    requests = [
        [_request(tx, job, parent, values[parent.run_id], known) for parent in parents[job.id]]
        for job in followers
    ]
    children = defaultdict(list)
    # Each turn has one run of a job at most, so that its overlap rule sees the run before.
    for turn in zip_longest(*requests):
        batch = [request for request in turn if request]
        for request, run_id in zip(batch, enqueue(tx, batch), strict=True):
            children[request.origin.parent_id].append(run_id)
    tx.execute_each(
        _SET_FOLLOW_UP_IDS, [{"run_id": id_, "follow_up_ids": ids} for id_, ids in children.items()]
    )


def _parents_by_follower(tx: Transaction, ended: Sequence[RunEnded]) -> dict[str, list[RunEnded]]:
    followers = defaultdict(list)
    for leader, link, follower in tx.execute(
        _FOLLOWERS, {"job_ids": {run.job_id for run in ended}}
    ):
        followers[leader, link].append(follower)
    parents = defaultdict(list)
    for run in ended if followers else ():
        for follower in followers[run.job_id, _LINK_OF[run.status]]:
            parents[follower].append(run)
    return parents


def _request(
    tx: Transaction,
    job: StoredJob,
    parent: RunEnded,
    values: dict[str, Any],
    known: Mapping[str, Blackouts],
) -> RunRequest:
    try:
        to_run, skipped = JobBlackouts(job.rules.schedule, job.rules.blackouts, known).split(
            [tx.now]
        )
    except BadValueError as error:  # This must not fail the transaction that holds the results.
        reason = reasons.broken_schedule(error.message)
        to_run, skipped = [], [NotRun(Stretch.of([tx.now]), Status.SKIPPED, reason)]
    given = Parent(run_id=parent.run_id, due_at=parent.due_at.isoformat(), values=values)
    origin = Origin(Trigger.FOLLOW_UP, parent_id=parent.run_id, inputs={"parent": given})
    return RunRequest([JobRef.of(job)], job.rules, to_run, origin, not_run=skipped)
