"""A real database with an injected clock, on which a test takes each of the service's steps."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import func, text, update

from jobs.admin.admin import Admin
from jobs.model.access import Actor, Role
from jobs.model.alerts import AlertQuery
from jobs.model.queries import RunQuery
from jobs.model.run import Status
from jobs.service.duties.heartbeat import Heartbeat
from jobs.settings import Settings
from jobs.store.catalog.secrets import Vault
from jobs.store.db import schema
from jobs.store.db.migrate import migrate
from jobs.store.queue.claim import Queue
from jobs.store.queue.plan import plan_due_jobs
from jobs.store.queue.record import AttemptStart, Outcome, record_results
from jobs.store.store import Store
from tests.support.statement_cache import share_compiled_statements

ADMIN = Actor("root", Role.ADMIN)
START = datetime(2027, 1, 13, 10, 0, 30, tzinfo=UTC)
# All worlds share it, since a vault takes a while to stretch its key.
_VAULT = Vault("test key")


class World:
    def __init__(self, database_url, home, *, is_migrated=False):
        self.now = START
        self.settings = Settings(home=home, timezone="UTC", admin_token="test-admin-token")
        self.store = Store(database_url, clock=lambda: self.now)
        share_compiled_statements(self.store.engine)
        if not is_migrated:
            migrate(self.store)
        self.admin = Admin(self.store, self.settings, _VAULT)
        self.heartbeat = self.join("one")

    def advance(self, **amount):
        self.now += timedelta(**amount)

    def join(self, name, **settings):
        """A node, as its heartbeat."""
        settings = self.settings.model_copy(update={"node": name, **settings})
        return Heartbeat(self.store, settings, on_rejoin=lambda node: None)

    def add(self, name="job", **fields):
        return self.admin.jobs.create(ADMIN, {"name": name, "script": "true", **fields})

    def job(self, name="job"):
        return self.admin.jobs.get(ADMIN, name)

    def start(self, job="job", **params):
        return self.admin.runs.start(ADMIN, job, {"params": params})

    def plan(self, **advance):
        self.advance(**advance)
        with self.store.write() as tx:
            return plan_due_jobs(tx, limit=500)

    def claim(self, slots=32, on=None):
        with self.store.write() as tx:
            return Queue((on or self.heartbeat).node).claim(tx, slots)

    def begin(self, claim, on=None):
        start = AttemptStart(claim.attempt_id, claim.run_id, self.now)
        with self.store.write() as tx:
            record_results(tx, (on or self.heartbeat).node.id, starts=[start])

    def finish(self, claim, status=Status.SUCCEEDED, error=None, on=None):
        outcome = Outcome(claim.attempt_id, claim.run_id, status, self.now, error, self.now)
        with self.store.write() as tx:
            record_results(tx, (on or self.heartbeat).node.id, outcomes=[outcome])

    def run(self, run_id):
        return self.admin.runs.get(ADMIN, run_id)

    def runs(self, job="job"):
        """Oldest first."""
        return self.admin.runs.page(ADMIN, RunQuery(job=job, limit=1000)).items[::-1]

    def sql(self, statement, **values):
        """Change the database behind the service's back."""
        with self.store.write() as tx:
            tx.execute(text(statement), values)

    def add_channel(self):
        self.admin.channels.put(ADMIN, "ops", {"url": "json://127.0.0.1:9/", "default": True})

    def alerts(self):
        """Oldest first."""
        return self.admin.alerts.page(ADMIN, AlertQuery(limit=1000)).items[::-1]

    def story(self, job="job"):
        """Each run's status, and its reason's code if it has one."""
        return [
            f"{run.status}:{run.reason.code}" if run.reason else run.status
            for run in self.runs(job)
        ]


def corrupt_jobs(database, old, new):
    """Change stored definitions behind the service's back, as the loss of a time zone would."""
    with database.write() as tx:
        for column in (schema.jobs.c.rules, schema.job_versions.c.definition):
            tx.execute(update(column.table).values({column: func.replace(column, old, new)}))
