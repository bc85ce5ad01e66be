"""One run of the suite: start the cluster, strike it, let it settle, and gather the evidence."""

import random
import time
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime

from psycopg.rows import namedtuple_row

from jobs.admin.admin import Admin
from jobs.settings import Settings
from jobs.store.database import Database
from jobs.store.migrate import migrate
from jobs.store.secrets import Vault
from tests.faults.checks import SECOND, WITNESS, Evidence
from tests.faults.cluster import Cluster
from tests.faults.workload import NODES, POOL, POOL_LIMIT, read_journal, workload
from tests.support.waiting import lines_of, wait_for
from tests.support.world import ADMIN

_UNFINISHED = """
SELECT FROM runs WHERE finished_at IS NULL UNION ALL SELECT FROM jobs WHERE next_run_at IS NOT NULL
"""


def run_trial(folder, faults, *, seed, quick_jobs, report=print):
    """The seed fixes the victims and the pauses; the machine's timing does the rest."""
    chance = random.Random(seed)
    journal = folder / "journal"
    jobs = workload(journal, quick_jobs)
    with ExitStack() as stack:
        cluster = Cluster(folder, stack)
        with closing(Database(cluster.url)) as database, cluster.connect() as db:
            migrate(database)
            db.execute(WITNESS)
        cluster.start()
        first_due = _soon()
        _apply(cluster, folder, jobs, not_before=first_due.isoformat())
        wait_for(lambda: len(lines_of(journal)) > len(jobs))

        for number, fault in enumerate(faults, start=1):
            victim = chance.choice(NODES)
            cluster.wait_until_ready([victim])
            report(f"{datetime.now(UTC):%T} {number:4} {fault.__name__} {victim}")
            fault(cluster, victim)
            time.sleep(chance.uniform(0, 0.8))

        last_due = _soon()
        _apply(
            cluster, folder, jobs, not_before=first_due.isoformat(), not_after=last_due.isoformat()
        )
        db = stack.enter_context(cluster.connect())
        db.row_factory = namedtuple_row
        with suppress(AssertionError):  # The checks name whatever is left.
            wait_for(lambda: not db.execute(_UNFINISHED).rowcount, seconds=90)
        runs = db.execute("SELECT * FROM runs").fetchall()
        attempts = db.execute("SELECT * FROM attempts").fetchall()
        cluster.stop()
        return Evidence(
            jobs={job["name"]: job for job in jobs},
            first_due=first_due,
            last_due=last_due,
            runs=runs,
            attempts={(row.run_id, row.task, row.number): row for row in attempts},
            rewrites=db.execute("SELECT * FROM rewrites").fetchall(),
            journal=read_journal(journal),
            journal_path=journal,
            supervisors=cluster.supervisors,
            duty_failures=cluster.events("duty.failed"),
            rejoins=len(cluster.events("node.rejoining")),
        )


def _soon():
    return datetime.now(UTC).replace(microsecond=0) + 3 * SECOND


def _apply(cluster, folder, jobs, **fields):
    with closing(Database(cluster.url)) as database:
        admin = Admin(database, Settings(home=folder, timezone="UTC"), Vault("unused"))
        admin.cluster.put_pool(ADMIN, POOL, {"limit": POOL_LIMIT})
        admin.apply(ADMIN, {"jobs": [job | fields for job in jobs], "source": "faults"})
