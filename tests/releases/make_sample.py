"""Writes the sample of today's format, with a row in every table. Run it to make a release.

python -m tests.releases.make_sample
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import update

from jobs.admin.hooks import HookCall
from jobs.admin.sign_ins import SignIns
from jobs.admin.users import UserAdmin
from jobs.errors import JobclockError
from jobs.model.run import Status
from jobs.rules import reasons
from jobs.store.db import schema
from jobs.store.db.migrate import VERSION_TABLE
from jobs.store.queue import output
from jobs.store.queue.plan import plan_start_jobs
from tests.support.world import ADMIN, World

PASSWORD = "a sample password"
POSTGRES_ONLY = {"commit_marks"}
"""A service on SQLite leaves these tables empty."""

NIGHTLY = {
    "name": "夜間バックアップ",
    "cron": "H * * * *",
    "timezone": "Asia/Tokyo",
    "script": "echo $DAY $KEY",
    "params": {"DAY": "today"},
    "secrets": ["KEY"],
    "tags": ["db"],
    "pool": "database",
    "retry": {"attempts": 2},
    "blackouts": ["holidays"],
    "alerts": {"to": ["ops"], "no_success_for": "26h"},
}


def fill(world):
    admin = world.admin
    admin.secrets.put(ADMIN, "KEY", {"value": "sample secret"})
    admin.tokens.create(ADMIN, {"name": "deploy", "role": "operator"})
    admin.calendars.put(ADMIN, "holidays", {"dates": ["2027-12-25"]})
    admin.channels.put(ADMIN, "ops", {"url": "json://127.0.0.1:9/", "language": "de"})
    UserAdmin(world.store, admin.vault).create(
        ADMIN, {"name": "viewer", "password": PASSWORD, "role": "viewer"}
    )
    SignIns(world.store).sign_in("viewer", PASSWORD)
    with suppress(JobclockError):
        SignIns(world.store).sign_in("viewer", "a wrong guess")
    jobs = [
        NIGHTLY,
        {"name": "clean-up", "script": "true", "after_failure": [NIGHTLY["name"]]},
        {"name": "agent", "script": "true", "cron": "@reboot"},
        {"name": "poll", "script": "true", "every": "90m"},
        {"name": "release", "steps": [{"name": "gate", "approval": True}]},
    ]
    admin.apply(ADMIN, {"jobs": jobs, "pools": {"database": 2}, "source": "jobs.yaml"})
    admin.jobs.pause(ADMIN, "poll", {"reason": "Moving house", "duration": "3000d"})
    admin.state.put(ADMIN, "poll", {"values": {"CURSOR": "p220"}})
    world.start("release")
    world.plan(hours=3)
    for status in (Status.LOST, Status.FAILED):
        (claim,) = world.claim()
        with world.store.write() as tx:
            chunks = [output.Chunk(claim.attempt_id, 3, b"hi\n")]
            output.append(tx, world.heartbeat.node.id, chunks, cap=1024)
        world.finish(claim, status, reasons.node_lost("one"))
        world.advance(seconds=15)
    admin.teams.put(ADMIN, "shop", {"user": "shop"})
    world.add("deploy", team="shop", target="elsewhere")
    key = admin.hooks.create(ADMIN, "deploy", {}, base_url="").url.rpartition("/")[2]
    admin.runs.stop(ADMIN, admin.hooks.start(HookCall(key, b"a payload")).run_id)
    admin.calls.schedule(ADMIN, NIGHTLY["name"], {"key": "later", "delay": "3000d"})
    admin.backfills.start(ADMIN, NIGHTLY["name"], {"since": "2027-01-01", "until": "2027-01-06"})
    with world.store.write() as tx:
        plan_start_jobs(tx, world.heartbeat.node, "first boot")
        for table in (schema.nodes, schema.job_boots):
            tx.execute(update(table).values(host="sample"))


def write_sample(target_folder):
    with TemporaryDirectory() as folder:
        world = World(f"sqlite:///{folder}/sample.db", Path(folder))
        with closing(world.store):
            fill(world)
        with closing(sqlite3.connect(f"{folder}/sample.db")) as sample:
            (revision,) = sample.execute(f"SELECT * FROM {VERSION_TABLE}").fetchone()
            target = target_folder / f"format-{revision}.db"
            sample.execute("PRAGMA page_size = 512")
            sample.execute("VACUUM INTO ?", [str(target)])
    return target


if __name__ == "__main__":
    write_sample(Path(__file__).parent)
