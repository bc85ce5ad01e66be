"""One run of the suite: start the cluster, strike it, let it recover, and collect the evidence."""

import random
import time
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime

from psycopg.rows import namedtuple_row

from jobs.store.db.database import Database
from jobs.store.db.migrate import migrate
from tests.faults.checks import SECOND, WITNESS, Evidence, Span
from tests.faults.cluster import Cluster
from tests.faults.workload import FIRST_TASKS, NODES, Key, read_journal, workload
from tests.support.waiting import lines_of, wait_for

_CALLS_AHEAD = 6 * SECOND  # After a longer fault, some come late and all at once.
_UNFINISHED = """
SELECT FROM runs WHERE finished_at IS NULL UNION ALL SELECT FROM jobs WHERE next_run_at IS NOT NULL
UNION ALL SELECT FROM job_calls
"""
_ATTEMPTS = """
SELECT attempts.*, runs.job_name, runs.due_at AS run_due_at, (
    SELECT convert_from(string_agg(data, '' ORDER BY end_offset), 'UTF8')
    FROM output_chunks WHERE attempt_id = attempts.id
) AS output
FROM attempts JOIN runs ON runs.id = attempts.run_id
"""


def run_trial(folder, faults, *, seed, quick_jobs, report=print):
    """The seed fixes the victims and the pauses; the machine's timing does the rest."""
    chance = random.Random(seed)
    journal = folder / "journal"
    jobs = workload(journal, quick_jobs)
    with ExitStack() as stack:
        cluster = Cluster(folder, stack)
        with closing(Database(cluster.servers.url)) as database, cluster.connect() as db:
            migrate(database)
            db.execute(WITNESS)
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
            victim = chance.choice(NODES)
            cluster.wait_until_ready([victim])
            report(f"{datetime.now(UTC):%T} {number:4} {fault.__name__} {victim}")
            schedule_calls_until(_soon() + _CALLS_AHEAD)
            fault(cluster, victim)
            time.sleep(chance.uniform(0, 0.8))

        last_due = max(_soon(), next_call - SECOND)
        bounds["not_after"] = last_due.isoformat()
        cluster.apply([job | bounds for job in jobs])
        last_due = max(last_due, cluster.applied_at())
        schedule_calls_until(last_due)
        db = stack.enter_context(cluster.connect())
        db.row_factory = namedtuple_row
        with suppress(AssertionError):  # The checks name whatever is left.
            wait_for(lambda: not db.execute(_UNFINISHED).rowcount)
        runs = db.execute("SELECT * FROM runs").fetchall()
        attempts = db.execute(_ATTEMPTS).fetchall()
        cluster.stop()
        return Evidence(
            jobs={job["name"]: job for job in jobs},
            first_due=first_due,
            last_due=last_due,
            runs=runs,
            attempts={_key_of(row): row for row in attempts},
            steps=db.execute("SELECT * FROM run_steps").fetchall(),
            rewrites=db.execute("SELECT * FROM rewrites").fetchall(),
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
