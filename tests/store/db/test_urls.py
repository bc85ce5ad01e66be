from contextlib import closing

import pytest

from jobs.errors import SetupError
from jobs.store.db.database import Database


def driver_options(url):
    with closing(Database(url)) as database:
        return database.engine.dialect.create_connect_args(database.url)[1]


@pytest.mark.parametrize(
    ("given", "printed"),
    [
        ("me:hunter2@a:1/db?sslmode=require", "me:***@a:1/db"),
        ("me:hunter2@a:1,b:2/db", "me:***@a:1,b:2/db"),
        ("a:1,b/db?password=hunter2", "a:1,b/db"),
        ("a,b:2/db", "a:2,b:2/db"),
        ("me@[::1]:1,[::2]:2,c/db", "me@[::1]:1,[::2]:2,c/db"),
        ("me:hunter2@/db?host=a:1&host=b:2", "me:***@a:1,b:2/db"),
        ("me@/db?host=a,b&port=1,2", "me@a:1,b:2/db"),
        ("me:1,hunter2/x@a/db", "me:***@a/db"),
        ("me@/db?host=/run/postgresql", "me@%2Frun%2Fpostgresql/db"),
        ("/db", "/db"),
    ],
)
def test_the_printed_name_has_every_host_and_no_password(given, printed):
    with closing(Database(f"postgresql://{given}")) as database:
        assert str(database) == f"postgresql+psycopg://{printed}"


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("a:1,b:2/db", "read-write"),
        ("a,b/db", "read-write"),
        ("/db?host=a:1&host=b:2", "read-write"),
        ("/db?host=a,b", "read-write"),
        ("a:1,b:2/db?target_session_attrs=any", "any"),
        ("me:x,y@a/db", None),
    ],
)
def test_of_several_hosts_the_one_that_takes_writes_is_the_default(given, wanted):
    assert driver_options(f"postgresql://{given}").get("target_session_attrs") == wanted


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("me:p@hunter2@a:1,b:2/db", "%40"),
        ("me:hunter2@a:1,b:two/db", "must look like"),
        ("me:hunter2@a:1,,b:2/db", "must look like"),
        ("me:hunter2@/db?host=a,b&port=1,2,3", "must look like"),
    ],
)
def test_a_bad_list_of_hosts_is_refused_without_its_password(given, words):
    with pytest.raises(SetupError, match=words) as refusal:
        Database(f"postgresql://{given}")
    assert "hunter2" not in str(refusal.value)
