"""A planned switchover between real servers: the old primary stays up, and is read-only."""

from contextlib import ExitStack, closing

import pytest
from sqlalchemy import text

from jobs.errors import UnavailableError
from jobs.store.db.database import Database
from tests.support.postgres import PostgresServer
from tests.support.waiting import wait_for

URLS = {
    "libpq": "postgresql://jobclock@127.0.0.1:{},127.0.0.1:{}/postgres",
    "query": "postgresql://jobclock@/postgres?host=127.0.0.1:{}&host=127.0.0.1:{}"
    "&target_session_attrs=read-write",
}


@pytest.fixture
def servers(postgres):
    with PostgresServer() as old, PostgresServer(replica_of=old) as new:
        yield old, new


def listeners_on(server):
    with server.connect() as connection:
        query = "SELECT FROM pg_stat_activity WHERE query ~ '^(LISTEN|SHOW transaction_read_only)'"
        return connection.execute(query).rowcount


def port_that_answers(database):
    with database.read() as tx:
        return tx.execute(text("SELECT inet_server_port()")).scalar_one()


def test_nodes_move_to_the_new_primary_and_still_wake_each_other(start_nodes, servers):
    old, new = servers
    seldom = {"poll_interval": "1h", "node_timeout": "12s"}
    (web,) = start_nodes(URLS["libpq"].format(old.port, new.port), web={"slots": 0, **seldom})
    (worker,) = start_nodes(URLS["query"].format(old.port, new.port), a={"web": False, **seldom})
    under_way = web.start(web.add("until [ -e go ]; do sleep 0.1; done; echo through")["id"])
    wait_for(lambda: web.run(under_way)["status"] == "running")

    old.switch_over_to(new)
    (worker.folder / "go").touch()
    wait_for(lambda: web.api.get(f"/runs/{under_way}").json().get("status") == "succeeded")
    assert web.output(under_way) == "through\n"
    wait_for(lambda: (listeners_on(old), listeners_on(new)) == (0, 2))
    assert web.execute("echo moved")["output"] == "moved\n"
    assert (web.terminate(), worker.terminate()) == (0, 0)
    assert not web.events("node.rejoining") + worker.events("node.rejoining")


def test_one_refused_write_moves_a_whole_pool_and_a_pool_that_only_reads_moves_too(servers):
    old, new = servers
    url = URLS["libpq"].format(old.port, new.port)
    with closing(Database(url)) as writer, closing(Database(url)) as reader:
        with ExitStack() as several:
            for database in (writer, reader) * 3:
                several.enter_context(database.read()).execute(text("SELECT 1"))
        old.switch_over_to(new)

        with pytest.raises(UnavailableError, match="read-only"), writer.read() as tx:
            tx.execute(text("CREATE TABLE refused ()"))
        assert port_that_answers(writer) == new.port
        assert [port_that_answers(reader) for _ in range(2)] == [old.port, new.port]
