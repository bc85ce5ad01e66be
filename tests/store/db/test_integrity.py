import os
import shutil
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from jobs.store.db.database import Database
from jobs.store.db.integrity import find_old_sqlite, find_read_only
from jobs.store.db.migrate import migrate
from tests.support.marks import on_postgres
from tests.support.postgres import PostgresServer
from tests.support.served import Served


def read_only_code(url):
    with closing(Database(url)) as database:
        found = find_read_only(database)
    return found and found.code


@contextmanager
def without_the_rights_of_root():
    """Root may write to a file of any mode."""
    if os.getuid() != 0:
        yield
        return
    os.setreuid(65534, 0)  # The real id is the one that `os.access` goes by.
    try:
        yield
    finally:
        os.setreuid(0, 0)


@pytest.fixture
def open_folder():
    """Other users cannot enter pytest's own folders."""
    folder = Path(tempfile.mkdtemp()).resolve()
    yield folder
    folder.chmod(0o700)
    shutil.rmtree(folder)


def test_a_new_database_is_not_read_only_and_asking_creates_no_file(database_url, tmp_path):
    assert read_only_code(database_url) is None
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["test.db", "test.db-wal", "."])
def test_the_file_or_folder_that_sqlite_cannot_write_is_named(open_folder, name):
    with closing(Database(f"sqlite:///{open_folder}/test.db")) as database:
        migrate(database)
    (open_folder / "test.db-wal").touch()
    for path in (open_folder, *open_folder.iterdir()):
        path.chmod(0o777)
    with without_the_rights_of_root():
        assert find_read_only(database) is None
    (open_folder / name).chmod(0o555)
    with without_the_rights_of_root():
        found = find_read_only(database)
    assert f"cannot write to {open_folder / name}. " in str(found)


def test_a_standby_is_read_only(postgres):
    with PostgresServer() as primary, PostgresServer(replica_of=primary) as standby:
        url = f"postgresql://jobclock@127.0.0.1:{standby.port}/postgres"
        assert read_only_code(url) == "database_is_standby"


@on_postgres
def test_serve_refuses_a_read_only_database_in_one_line(postgres, database_url, tmp_path):
    with postgres.connect() as connection:
        name = database_url.rpartition("/")[2]
        connection.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    assert read_only_code(database_url) == "database_read_only"
    served = Served(tmp_path, database_url, forked=True)
    assert served.process.wait() == 1
    (line,) = served.log_path.read_text().splitlines()
    assert f"{database_url} is read-only" in line


@pytest.mark.parametrize(("version", "is_old"), [((3, 34, 1), True), ((3, 35, 0), False)])
def test_an_old_sqlite_matters_only_to_its_own_databases(
    database_url, monkeypatch, version, is_old
):
    with closing(Database(database_url)) as database:
        monkeypatch.setattr("sqlite3.sqlite_version_info", version)
        assert bool(find_old_sqlite(database)) == (is_old and database.file is not None)


def test_serve_refuses_an_old_sqlite_and_names_the_version_needed(tmp_path):
    as_if_old = (
        "import sqlite3, sys; from jobs.cli.main import main; "
        "sqlite3.sqlite_version_info = 3, 34, 1; sys.argv = ['jobclock', 'serve']; main()"
    )
    served = Served(tmp_path, "", prefix=[sys.executable, "-c", as_if_old])
    assert served.process.wait() == 1
    (line,) = served.log_path.read_text().splitlines()
    assert "needs SQLite 3.35 or later" in line
