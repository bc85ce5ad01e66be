"""Data that a release stored opens, whole, in this one."""

import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import func, select

from jobs.admin.sign_ins import SignIns
from jobs.model.queries import OutputQuery
from jobs.store.catalog import secrets
from jobs.store.db import schema
from jobs.store.db.backup import restore
from jobs.store.db.database import Database
from jobs.store.db.migrate import VERSION_TABLE
from tests.releases.installing import RELEASES, ROOT
from tests.releases.make_sample import NIGHTLY, PASSWORD, POSTGRES_ONLY, write_sample
from tests.support.world import ADMIN, World

SAMPLES = sorted(ROOT.glob("tests/releases/format-*.db"))


def row_counts(file):
    with closing(sqlite3.connect(file)) as sample:
        names = {
            name
            for (name,) in sample.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }
        tables = names - {VERSION_TABLE, "sqlite_sequence"}
        return {
            name: sample.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables
        }


def test_each_released_format_has_a_sample_with_every_kind_of_record():
    assert [sample.stem for sample in SAMPLES] == sorted(
        {f"format-{release.format}" for release in RELEASES}
    )
    for sample in SAMPLES:
        assert {name for name, rows in row_counts(sample).items() if not rows} <= POSTGRES_ONLY


def test_the_next_releases_sample_would_have_every_kind_of_record(tmp_path):
    filled = {name for name, rows in row_counts(write_sample(tmp_path)).items() if rows}
    assert filled == set(schema.metadata.tables) - POSTGRES_ONLY


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.stem)
def test_a_sample_opens_whole_and_its_jobs_go_on(sample, database_url, tmp_path):
    file = Path(shutil.copy(sample, tmp_path / "sample.db"))
    with closing(Database(database_url)) as database:
        restore(database, file)
        with database.read() as tx:
            for name, rows in row_counts(sample).items():
                counted = select(func.count()).select_from(schema.metadata.tables[name])
                assert tx.execute(counted).scalar() == rows, name

    world = World(database_url, tmp_path)
    with closing(world.store):
        nightly = world.job(NIGHTLY["name"])
        assert (nightly.cron, nightly.retry.attempts, nightly.alerts.to) == (
            "H * * * *",
            2,
            ["ops"],
        )
        assert world.job("poll").pause.reason.detail == "Moving house"
        missed, failed, *_ = world.runs(nightly.name)
        assert (missed.reason.code, missed.due_count) == ("service_down", 2)
        assert "The service on one died" in failed.attempts[0].error.detail
        assert world.admin.runs.output(ADMIN, failed.id, OutputQuery(attempt=2)).read() == b"hi\n"
        with world.store.read() as tx:
            assert world.admin.vault.unseal("KEY", secrets.sealed(tx)["KEY"]) == "sample secret"
        world.now = nightly.next_run_at
        assert SignIns(world.store).sign_in("viewer", PASSWORD)
        assert world.plan() == 1
        assert world.job(nightly.name).next_run_at == nightly.next_run_at + timedelta(hours=1)
