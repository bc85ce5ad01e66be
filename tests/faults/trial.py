"""One run of the suite: start the cluster, strike it, let it recover, and collect the evidence."""

import random
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

from sqlalchemy import select, text

from jobs.store.db import schema
from tests.faults.checks import SECOND, Evidence, Span
from tests.faults.postgres_cluster import PostgresCluster
from tests.faults.sqlite_cluster import SqliteCluster
from tests.faults.workload import FIRST_TASKS, Key, read_journal, workload
from tests.support.waiting import lines_of, wait_for

_CALLS_AHEAD = 6 * SECOND  # After a longer fault, some come late and all at once.
_UNFINISHED = (
    schema.jobs.c.next_run_at.is_not(None),
    schema.run_is_active,
)
_ATTEMPTS = select(
    schema.attempts, schema.runs.c.job_name, schema.runs.c.due_at.label("run_due_at")
).join_from(schema.attempts, schema.runs)
_OUTPUT = select(*schema.output_chunks.c["attempt_id", "data"]).order_by("attempt_id", "end_offset")

CLUSTERS = {"postgresql": PostgresCluster, "sqlite": SqliteCluster}


def run_trial(folder, database, faults, *, seed, quick_jobs, report=print):
    """The seed fixes the victims and the pauses; the machine's timing does the rest."""
    chance = random.Random(seed)
    journal = folder / "journal"
    jobs = workload(journal, quick_jobs)
    with ExitStack() as stack:
        cluster = CLUSTERS[database](folder, stack)
        cluster.start()
        first_due = _soon()
        bounds = {"not_before": first_due.isoformat()}
        cluster.apply([job | bounds for job in jobs])
        next_call = first_due = max(first_due, cluster.applied_at() + SECOND)

        def schedule_calls_until(last):
            nonlocal next_call
            cluster.schedule_calls(next_call, last)
            next_call = max(next_call, last + SECOND)

        wait_for(lambda: len(lines_of(journal)) > len(jobs))

        for number, fault in enumerate(faults, start=1):
            victim = chance.choice(cluster.names)
            cluster.wait_until_ready([victim])
            report(f"{datetime.now(UTC):%T} {number:4} {fault} {victim}")
            schedule_calls_until(_soon() + _CALLS_AHEAD)
            getattr(cluster, fault)(victim)
            time.sleep(chance.uniform(0, 0.8))

        last_due = max(_soon(), next_call - SECOND)
        bounds["not_after"] = last_due.isoformat()
        cluster.apply([job | bounds for job in jobs])
        last_due = max(last_due, cluster.applied_at())
        schedule_calls_until(last_due)
        with suppress(AssertionError):  # The checks name whatever is left.
            cluster.wait_while_calls_are_worked_off()
            for condition in _UNFINISHED:
                cluster.wait_for_rows(condition, wanted=False)
        runs, attempts = cluster.rows(select(schema.runs)), cluster.rows(_ATTEMPTS)
        outputs = defaultdict(str)
        for attempt_id, data in cluster.rows(_OUTPUT):
            outputs[attempt_id] += data.decode()
        cluster.stop()
        return Evidence(
            jobs={job["name"]: job for job in jobs},
            first_due=first_due,
            last_due=last_due,
            runs=runs,
            attempts={_key_of(row): row for row in attempts},
            outputs=dict(outputs),
            steps=cluster.rows(select(schema.run_steps)),
            rewrites=cluster.rows(text("SELECT * FROM rewrites")),
            journal=read_journal(journal),
            journal_path=journal,
            supervisors=cluster.supervisors,
            adoptions={event["run"] for event in cluster.events("run.adopted")},
            duty_failures=cluster.events("duty.failed"),
            rejoins=len(cluster.events("node.rejoining")),
            losses=cluster.losses,
            reported_losses=[
                Span(*(datetime.fromisoformat(event[end]) for end in Span._fields))
                for event in cluster.events("database.commits_lost")
            ],
        )


def _key_of(row):
    task = FIRST_TASKS[row.step] + (row.step_task if row.step else row.task)
    return Key(row.job_name, row.run_due_at, task, row.number)


def _soon():
    return datetime.now(UTC).replace(microsecond=0) + 3 * SECOND
