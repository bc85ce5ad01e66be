"""What each database makes of the statements of an `sql` job."""

import signal

import pytest

from jobs.errors import JobclockError
from jobs.scripts.worker import sql_statements
from tests.support.marks import on_postgres, on_sqlite


@pytest.fixture
def run(database_url, monkeypatch, capsys):
    """Runs a script in this process, and returns its notices and then its results."""

    def run(script, url=database_url, **variables):
        for name, value in {"DATABASE_URL": url, **variables}.items():
            monkeypatch.setenv(name, value)
        capsys.readouterr()
        sql_statements.run(script)
        printed = capsys.readouterr()
        return printed.err + printed.out

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.mark.parametrize(
    "first",
    [
        "CREATE TABLE shifts (begin INTEGER, finish INTEGER)",
        "SELECT 1 AS begin, 2 AS other",
        'SELECT 1 AS "C:\\"',
        "SELECT 1 AS GO",
        "SELECT CASE WHEN 1 = 1 THEN '%s %(a)s ?' END",
        "SELECT 1 +-- it's a comment; still\n 1",
        "/* it's :A; */ SELECT 'a\\:b'",
    ],
)
def test_a_statement_ends_where_the_database_ends_it(run, first):
    assert run(f'{first}; SELECT :A AS "it\'s;"; -- end', A="last").endswith("it's;\nlast\n")


@on_postgres
@pytest.mark.parametrize(
    "first",
    [
        "SELECT 5 # 3",
        "SELECT ARRAY[[:A]], :A::text, (ARRAY[1, 2])[1:2], '{}'::jsonb ? 'a'",
        "DO $$ BEGIN PERFORM ' :A'; END $$",
        "CREATE FUNCTION one() RETURNS int BEGIN ATOMIC SELECT 1; END",
        "BEGIN ISOLATION LEVEL SERIALIZABLE",
        "SELECT E'it\\'s; :A'",
    ],
)
def test_postgresqls_own_syntax_is_left_alone(run, first):
    assert run(f"{first}; SELECT :A AS a", A="last").endswith("a\nlast\n")


@on_sqlite
def test_a_trigger_is_one_statement(run):
    script = """
        CREATE TABLE a (n); CREATE TABLE [b; c] (n);
        CREATE TRIGGER copy AFTER INSERT ON a BEGIN -- twice
            INSERT INTO [b; c] VALUES (CASE new.n WHEN 1 THEN 'one' END);
            INSERT INTO [b; c] VALUES (new.n);
        END;
        INSERT INTO a VALUES (1); SELECT n FROM [b; c]
    """
    assert run(script) == "1 row changed\nn\none\n1\n"


def test_maintenance_runs_outside_a_transaction_but_never_beside_changes(run):
    run("CREATE TABLE t (a INTEGER)")
    run("-- Nightly\nvacuum; ANALYZE t;")
    with pytest.raises(JobclockError, match="VACUUM"):
        run("INSERT INTO t VALUES (1); VACUUM")
    assert run("SELECT count(*) AS n FROM t") == "n\n0\n"


@on_postgres
def test_values_and_notices_are_printed_as_the_server_words_them(run):
    script = """
        SELECT 'infinity'::date AS d, '{"a": null}'::jsonb AS j, ARRAY[1, 2] AS a, NULL AS n;
        DO $$ BEGIN RAISE WARNING 'only % left', 3; END $$
    """
    assert run(script) == 'WARNING: only 3 left\nd\tj\ta\tn\ninfinity\t"{""a"": null}"\t{1,2}\t\n'


def test_the_line_end_of_a_url_from_a_file_is_not_a_part_of_it(run, database_url):
    run("CREATE TABLE t (a INTEGER)")
    assert run("SELECT a FROM t", url=f"{database_url}\n") == "a\n"


@on_postgres
def test_a_procedure_that_is_called_alone_may_commit(run):
    run("CREATE PROCEDURE in_batches(t text) LANGUAGE plpgsql AS $$ BEGIN COMMIT; END $$")
    assert run("CALL in_batches(:A)", A="a") == ""
