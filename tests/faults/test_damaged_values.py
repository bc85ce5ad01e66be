"""Whatever one value turns into, every duty and every list goes on."""

import socket
from collections import namedtuple
from datetime import timedelta
from itertools import chain

import pytest
from sqlalchemy import Text, TypeDecorator

from jobs.admin.metrics import Metrics
from jobs.model.attention import AttentionQuery
from jobs.model.forecast import ForecastQuery
from jobs.model.queries import AuditQuery, JobQuery, PageQuery, RunQuery, WhyQuery
from jobs.model.run import Status
from jobs.service.duties.allow_together import TogetherAllower
from jobs.service.duties.backfill import Backfiller
from jobs.service.duties.check_jobs import JobChecker
from jobs.service.duties.check_lateness import LatenessChecker
from jobs.service.duties.prune import Pruner
from jobs.service.duties.rescue import Rescuer
from jobs.service.duties.send_alerts import _SENDS_AT_ONCE, AlertSender
from jobs.store.db import schema
from jobs.store.db.types import UtcTime
from tests.support.waiting import wait_for
from tests.support.world import ADMIN

Victim = namedtuple("Victim", "job running node")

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

# Each victim has a damaged value in every table of a group. No table of a group decides whether
# another one is read, so that one damage cannot hide another.
_GROUPS = [("jobs", "tokens", "audit"), ("runs", "channels"), ("attempts", "alerts")]
GROUPS = _GROUPS + [(each,) for each in ROWS_OF_THE_VICTIM if each not in chain(*_GROUPS)]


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
    """Add a job with a row in each table: a failed and a running run, and an alert."""
    admin = world.admin
    admin.calendars.put(ADMIN, name, {})
    admin.cluster.put_pool(ADMIN, name, {"limit": 9})
    admin.channels.put(ADMIN, name, {"url": channel_url})
    admin.tokens.create(ADMIN, {"name": name, "role": "viewer"})
    node = world.join(name)
    alerts = {"to": [name], "longer_than": "1s", "no_success_for": "1s"}
    fields = {"blackouts": [name], "pool": name, "alerts": alerts, "params": {"A": "1"}}
    job = world.add(name, cron="* * * * *", after=["sound"], overlap="allow", **fields)
    for _ in range(2):
        world.start(name)
    failing, running = world.claim(2, on=node)
    world.finish(failing, Status.FAILED, on=node)
    world.begin(running, on=node)
    return Victim(job, running, node)


def take_every_step(world, node):
    database, poll = world.store, world.settings.poll_interval
    wait_for(lambda: node.planner.step() != 0)
    node.record()  # The planner has started some attempts itself.
    node.work_off()
    for duty in (
        node.heartbeat,
        Rescuer(database, node.heartbeat),
        TogetherAllower(database, poll=poll),
        Backfiller(database, poll=poll),
        LatenessChecker(database, poll=poll),
        JobChecker(database),
        Pruner(database, retention=world.settings.retention),
    ):
        duty.step()
    # A sender serves only so many channels at once, and the next one takes those that it left.
    for _ in range(0, len(world.admin.channels.listed(ADMIN)), _SENDS_AT_ONCE):
        AlertSender(database, world.admin.vault, lambda: None, run_url=None, poll=poll).step()


def read_every_list(world, jobs):
    admin = world.admin
    answers = [
        admin.jobs.page(ADMIN, JobQuery()),
        admin.forecast(ADMIN, ForecastQuery(until=world.now + timedelta(hours=1))),
        *admin.cluster.nodes(ADMIN),
        *admin.cluster.pools(ADMIN),
        *admin.calendars.listed(ADMIN),
        *admin.channels.listed(ADMIN),
        *admin.tokens.listed(ADMIN),
        *world.alerts(),
    ]
    for job in jobs:
        answers += [
            admin.jobs.get(ADMIN, job.id),
            admin.why(ADMIN, job.id, WhyQuery()),
            admin.runs.page(ADMIN, RunQuery(job=job.id)),
            admin.history.versions(ADMIN, job.id, PageQuery()),
            admin.history.audit(ADMIN, AuditQuery(subject=job.name)),
        ]
    assert all(answer.model_dump_json() for answer in answers)
    assert admin.overview.summary(ADMIN)
    assert admin.overview.attention(ADMIN, AttentionQuery()).jobs == len(jobs) + 1
    assert Metrics(world.store, most_jobs=len(jobs) + 1).exposition(ADMIN)


@pytest.mark.parametrize("tables", GROUPS, ids="+".join)
def test_a_damaged_value_stops_no_duty_no_list_and_no_other_job(
    world, stepped_node, request, tables
):
    """Each column of a table is damaged in the rows of a victim of its own."""
    world.add("sound", cron="* * * * *")
    node = stepped_node()
    deaf = socket.socket()
    deaf.bind(("127.0.0.1", 0))
    request.addfinalizer(deaf.close)
    url = f"json://127.0.0.1:{deaf.getsockname()[1]}/"
    damages = {
        table: list(columns_and_garbage(schema.metadata.tables[table], world.store.file))
        for table in tables
    }
    needed = max(map(len, damages.values()))
    victims = [add_victim(world, f"victim-{number}", url) for number in range(needed)]
    jobs = [victim.job for victim in victims]
    for job in jobs:
        world.start(job.id)  # This run waits. Started sooner, the next victim's node would take it.
        if "backfill_times" in tables:
            world.admin.backfills.start(ADMIN, job.id, {"since": "2027-01-13T09:30"})
    for table, columns in damages.items():
        for job, (column, garbage) in zip(jobs, columns, strict=False):
            print("Damaging", table, column, "of", job.name)
            damage = f'UPDATE {table} SET "{column}" = :garbage WHERE {ROWS_OF_THE_VICTIM[table]}'
            world.sql(damage, garbage=garbage, job_id=job.id, name=job.name)

    read_every_list(world, jobs)
    world.advance(minutes=1)
    for victim in victims:
        world.finish(victim.running, Status.FAILED, on=victim.node)
    take_every_step(world, node)
    read_every_list(world, jobs)

    for job in jobs:
        world.admin.runs.stop_all(ADMIN, job.id)
        world.admin.jobs.delete(ADMIN, job.id)
    world.advance(minutes=1)
    take_every_step(world, node)
    read_every_list(world, [])
    assert world.story("sound") == ["succeeded"] * 2
