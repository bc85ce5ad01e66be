import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text

from jobs.admin.served_files import Reloader
from jobs.errors import UnavailableError
from jobs.formats.files import read_job_files
from jobs.formats.job_file import ReadOptions
from tests.support.marks import on_sqlite


@on_sqlite
def test_a_reload_that_found_the_database_locked_is_done_later(world, tmp_path):
    file = tmp_path / "jobs.yaml"
    file.write_text("jobs: [{name: job, script: reloaded}]")
    reloader = Reloader(world.admin, lambda: read_job_files([str(file)], ReadOptions()))
    with world.store.write() as tx:  # Every writer shares this connection.
        tx.execute(text("PRAGMA busy_timeout = 0"))
    reloader.request()
    with closing(sqlite3.connect(tmp_path / "test.db")) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        with pytest.raises(UnavailableError):
            reloader.step()
    reloader.step()
    assert world.job().script == "reloaded"
