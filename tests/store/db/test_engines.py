"""Servers as operators really set them up, and connections that end while they are idle."""

from contextlib import closing
from datetime import UTC, datetime

import pytest
from sqlalchemy import event, text

from jobs.errors import JobclockError, UnavailableError
from jobs.store.db.database import Database
from jobs.store.db.migrate import migrate
from jobs.store.db.types import UNREADABLE_TIME
from tests.support.marks import on_postgres, on_sqlite
from tests.support.world import World


def name_in(url):
    return url.rpartition("/")[2]


def refusal_of(url):
    with pytest.raises(JobclockError) as caught, closing(Database(url)) as database:
        migrate(database)
    return str(caught.value)


@on_postgres
def test_connections_that_the_server_ended_in_the_pool_fail_no_request(
    world, postgres, database_url
):
    def end_connections():
        query = "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = %s"
        with postgres.connect() as connection:
            assert connection.execute(query, [name_in(database_url)]).fetchall()

    end_connections()
    world.add()
    end_connections()
    assert world.job().name == "job"


@on_postgres
def test_the_servers_defaults_change_neither_times_nor_isolation(postgres, database_url, tmp_path):
    defaults = ("datestyle = german", "default_transaction_isolation = serializable")
    with postgres.connect() as connection:
        for default in (*defaults, "timezone = 'Pacific/Chatham'"):
            connection.execute(f"ALTER DATABASE {name_in(database_url)} SET {default}")
    world = World(database_url, tmp_path)
    with closing(world.store):
        world.add()
        assert world.job().created_at == world.now
        levels = {world.store.read: "repeatable read", world.store.write: "read committed"}
        for transaction, level in levels.items():
            with transaction() as tx:
                assert tx.execute(text("SHOW transaction_isolation")).scalar() == level


@on_postgres
def test_a_role_without_rights_is_told_so(postgres, database_url):
    role = f"guest_of_{name_in(database_url)}"
    with postgres.connect(name_in(database_url)) as connection:
        connection.execute(f"CREATE ROLE {role} LOGIN")
        connection.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    as_guest = database_url.replace("jobclock@", f"{role}@")
    assert "permission denied for schema public" in refusal_of(as_guest)

    with closing(Database(database_url)) as owned, closing(Database(as_guest)) as visited:
        migrate(owned)
        with pytest.raises(JobclockError, match="permission denied for table"):
            visited.ping()


@on_postgres
def test_a_database_in_another_encoding_is_refused(postgres, database_url):
    with postgres.connect() as connection:
        connection.execute(
            f"CREATE DATABASE {name_in(database_url)}_latin ENCODING LATIN1 TEMPLATE template0"
        )
    assert "LATIN1" in refusal_of(f"{database_url}_latin")


@on_postgres
def test_an_unknown_option_in_the_url_is_named(database_url):
    assert "ssl_mode" in refusal_of(f"{database_url}?ssl_mode=require")


@on_sqlite
def test_a_bad_option_in_an_sqlite_url_is_refused(database_url):
    assert "must look like" in refusal_of(f"{database_url}?timeout=long")


def test_space_around_a_url_is_not_a_part_of_it(world, database_url):
    with closing(Database(f" {database_url}\n")) as database:
        database.ping()


@on_postgres
@pytest.mark.parametrize("zone", ["UTC", "America/St_Johns", "Pacific/Chatham"])
def test_a_time_that_python_cannot_hold_fails_no_query(database_url, zone):
    times = {
        "infinity": UNREADABLE_TIME,
        "-infinity": UNREADABLE_TIME,
        "20000-01-01 00:00Z": UNREADABLE_TIME,
        "10000-01-01 00:30Z": UNREADABLE_TIME,
        "0044-03-15 12:00Z BC": UNREADABLE_TIME,
        "1850-01-01 00:00Z": datetime(1850, 1, 1, tzinfo=UTC),  # Its offset has seconds.
        "2027-01-13 10:00:30.25Z": datetime(2027, 1, 13, 10, 0, 30, 250_000, tzinfo=UTC),
    }
    with closing(Database(database_url)) as database, database.read() as tx:
        tx.execute(text(f"SET LOCAL timezone = '{zone}'"))
        query = text("SELECT t, CAST(t AS timestamptz) FROM unnest(CAST(:times AS text[])) t")
        assert dict(tx.execute(query, {"times": list(times)}).all()) == times


@on_sqlite
def test_text_that_is_not_utf8_fails_no_query(database_url):
    with closing(Database(database_url)) as database, database.read() as tx:
        assert tx.execute(text("SELECT CAST(x'61ff62' AS TEXT), 'ü'")).one() == ("a\ufffdb", "ü")


@on_postgres
def test_a_refused_write_ends_a_connection_that_was_read_only_from_its_start(
    postgres, database_url
):
    change = f"ALTER DATABASE {name_in(database_url)} SET default_transaction_read_only"
    with postgres.connect() as owner, closing(Database(database_url)) as database:
        owner.execute(f"{change} = on")
        with pytest.raises(JobclockError, match="read-only"), database.write() as tx:
            tx.execute(text("CREATE TABLE wanted ()"))
        owner.execute(f"{change} = off")  # This holds only for new connections.
        with database.write() as tx:
            tx.execute(text("CREATE TABLE wanted ()"))


@on_postgres
def test_new_connections_that_are_cut_at_once_are_an_outage(database_url):
    with closing(Database(database_url)) as database, closing(Database(database_url)) as other:

        @event.listens_for(database.engine, "checkout", insert=True)
        def cut(connection, *_):
            with other.read() as tx:
                end = text("SELECT pg_terminate_backend(:pid, 10000)")
                tx.execute(end, {"pid": connection.info.backend_pid})

        with pytest.raises(UnavailableError), database.write():
            pass
