"""Whatever one value turns into, every duty and every list goes on."""

import socket

import pytest
from sqlalchemy import Text, TypeDecorator

from jobs.admin.metrics import Metrics
from jobs.model.forecast import ForecastQuery
from jobs.model.queries import AuditQuery, JobQuery, PageQuery, RunQuery, WhyQuery
from jobs.model.run import Status
from jobs.service.duties.allow_together import TogetherAllower
from jobs.service.duties.backfill import Backfiller
from jobs.service.duties.check_jobs import JobChecker
from jobs.service.duties.check_lateness import LatenessChecker
from jobs.service.duties.plan import Planner
from jobs.service.duties.prune import Pruner
from jobs.service.duties.rescue import Rescuer
from jobs.service.duties.send_alerts import AlertSender
from jobs.store.db import schema
from jobs.store.db.types import UtcTime
from tests.support.waiting import wait_for
from tests.support.world import ADMIN

_IN_OTHER_KEYS = {"job_id", "name", "task", "number", "idempotency_key"}
_OF_JOB = "job_id = :job_id"
ROWS_OF_THE_VICTIM = {
    "jobs": "id = :job_id",
    **dict.fromkeys(("job_versions", "job_health", "watches", "runs", "attempts"), _OF_JOB),
    "backfill_times": _OF_JOB,
    **dict.fromkeys(("nodes", "pools", "calendars", "channels", "tokens"), "name = :name"),
    "alerts": "job = :name",
    "audit": "subject = :name",
}


def columns_and_garbage(table, on_sqlite):
    """PostgreSQL checks the type of each value, so less can go wrong there."""
    for column in table.c:
        kind = column.type.impl if isinstance(column.type, TypeDecorator) else column.type
        if column.primary_key or column.foreign_keys or column.name in _IN_OTHER_KEYS:
            continue
        if on_sqlite or isinstance(kind, Text):
            yield column.name, "{oops"
        elif isinstance(column.type, UtcTime):
            yield column.name, "infinity"


def add_victim(world, name, channel_url):
    """A job with a row in each table: failed, running and waiting runs, and an alert."""
    admin = world.admin
    admin.calendars.put(ADMIN, name, {})
    admin.cluster.put_pool(ADMIN, name, {"limit": 9})
    admin.channels.put(ADMIN, name, {"url": channel_url})
    admin.tokens.create(ADMIN, {"name": name, "role": "viewer"})
    node = world.join(name)
    alerts = {"to": [name], "longer_than": "1s", "no_success_for": "1s"}
    fields = {"blackouts": [name], "pool": name, "alerts": alerts, "params": {"A": "1"}}
    job = world.add(name, cron="* * * * *", after=["sound"], overlap="allow", **fields)
    for _ in range(3):
        world.start(name)
    failing, running = world.claim(2, on=node)
    world.finish(failing, Status.FAILED, on=node)
    world.begin(running, on=node)
    return job, running, node


def take_every_step(world, node):
    database, poll = world.store, world.settings.poll_interval
    planner = Planner(database, lambda delay: None, poll=poll)
    wait_for(lambda: planner.step() != 0)
    node.work_off()
    for duty in (
        node.heartbeat,
        Rescuer(database, node.heartbeat),
        TogetherAllower(database, poll=poll),
        Backfiller(database, poll=poll),
        LatenessChecker(database, poll=poll),
        JobChecker(database),
        Pruner(database, retention=world.settings.retention),
        AlertSender(database, world.admin.vault, lambda: None, run_url=None, poll=poll),
    ):
        duty.step()


def read_every_list(world, job):
    admin = world.admin
    answers = [
        admin.jobs.page(ADMIN, JobQuery()),
        admin.jobs.get(ADMIN, job.id),
        admin.why(ADMIN, job.id, WhyQuery()),
        admin.runs.page(ADMIN, RunQuery(job=job.id)),
        admin.history.versions(ADMIN, job.id, PageQuery()),
        admin.history.audit(ADMIN, AuditQuery(subject=job.name)),
        admin.forecast(ADMIN, ForecastQuery(until=world.now.replace(hour=world.now.hour + 1))),
        *admin.cluster.nodes(ADMIN),
        *admin.cluster.pools(ADMIN),
        *admin.calendars.listed(ADMIN),
        *admin.channels.listed(ADMIN),
        *admin.tokens.listed(ADMIN),
        *world.alerts(),
    ]
    assert all(answer.model_dump_json() for answer in answers)
    assert admin.overview.summary(ADMIN).jobs == 2
    assert Metrics(world.store, most_jobs=10).exposition(ADMIN)


@pytest.mark.parametrize("table", ROWS_OF_THE_VICTIM)
def test_a_damaged_value_stops_no_duty_no_list_and_no_other_job(
    world, stepped_node, request, table
):
    world.add("sound", cron="* * * * *")
    node = stepped_node()
    deaf = socket.socket()
    deaf.bind(("127.0.0.1", 0))
    request.addfinalizer(deaf.close)
    url = f"json://127.0.0.1:{deaf.getsockname()[1]}/"
    damages = list(columns_and_garbage(schema.metadata.tables[table], world.store.file))
    for column, garbage in damages:
        print("Damaging", column)
        job, running, its_node = add_victim(world, f"victim-{column}", url)
        if table == "backfill_times":
            world.admin.backfills.start(ADMIN, job.id, {"since": "2027-01-13T09:30"})
        damage = f'UPDATE {table} SET "{column}" = :garbage WHERE {ROWS_OF_THE_VICTIM[table]}'
        world.sql(damage, garbage=garbage, job_id=job.id, name=job.name)
        read_every_list(world, job)
        world.advance(minutes=1)
        world.finish(running, Status.FAILED, on=its_node)
        take_every_step(world, node)
        read_every_list(world, job)
        world.admin.runs.stop_all(ADMIN, job.id)
        world.admin.jobs.delete(ADMIN, job.id)
    assert world.story("sound") == ["succeeded"] * len(damages)
