"""Each script type, run by a real service."""

import sqlite3
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.marks import on_postgres
from tests.support.processes import free_port, is_alive
from tests.support.waiting import wait_for

SERVICE_OPTIONS = {"interpreters": "awk=awk -f,ghost=/no/such/program"}

TASKS = """
import asyncio, os, signal, subprocess, sys, time

prepared = []

def prepare():
    prepared.append(True)

def add(a, b=0):
    assert "jobs" not in sys.modules
    return a + b

async def add_later(a, b):
    await asyncio.sleep(0)
    return a + b

def explode():
    raise KeyError("colour")

def introduce():
    return f"{os.getpid()} {len(prepared)} {os.environ['JOB_RUN_ID']}"

def leave_child():
    return subprocess.Popen(["sleep", "300"]).pid

def leave_grandchild():
    os.system("sleep 300 & echo $!")

def meet(count):
    os.makedirs(f"arrived/{os.environ['JOB_RUN_ID']}/{os.environ['JOB_TASK_INDEX']}")
    while len(os.listdir(f"arrived/{os.environ['JOB_RUN_ID']}")) < count:
        time.sleep(0.01)

def exit_on_term():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    time.sleep(300)
"""


@pytest.fixture
def call(service):
    (service.folder / "tasks.py").write_text(TASKS)
    return lambda function, **fields: service.execute(function, script_type="callable", **fields)


@pytest.fixture
def web():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(int(self.path.strip("/")))
            self.end_headers()
            self.wfile.write(f"{self.headers['X-Key']}|".encode() + body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_shell_keeps_both_streams_in_order_and_takes_stdin(service):
    run = service.execute("echo one; echo two >&2; cat", stdin="drei\n")
    assert (run["status"], run["output"]) == ("succeeded", "one\ntwo\ndrei\n")


def test_shell_follows_the_jobs_own_shell(service):
    assert service.execute("echo $0", env={"SHELL": "/bin/bash"})["output"] == "/bin/bash\n"


def test_sql_may_begin_with_a_byte_order_mark(service):
    env = {"DATABASE_URL": f"sqlite:///{service.folder}/marked.db"}
    assert service.execute("\ufeffVACUUM;\r\n", script_type="sql", env=env)["status"] == "succeeded"


def test_a_script_longer_than_any_argument_runs(service):
    assert service.execute(f"# {'x' * 900_000}\necho end")["output"] == "end\n"


def test_python_source_reports_its_cpu_and_peak_memory(service):
    source = "import time\nblock = b'x' * 80_000_000\nwhile time.process_time() < 0.3: pass"
    (large,) = service.execute(source, script_type="python")["attempts"]
    (small,) = service.execute("true")["attempts"]
    assert large["cpu_seconds"] >= 0.3
    assert large["max_rss_bytes"] > 80_000_000
    assert small["max_rss_bytes"] < 30_000_000


@pytest.mark.parametrize("function", ["tasks:add", "tasks:add_later"])
def test_a_callable_gets_its_arguments(call, function):
    assert call(function, args=[2], kwargs={"b": 3}, python=sys.executable)["output"] == "5\n"


def test_a_callables_exception_is_its_reason(call):
    run = call("tasks:explode")
    assert run["reason"] == {
        "code": "exception",
        "detail": "The function raised KeyError: 'colour'",
    }
    assert "tasks.py" in run["output"]


def test_a_module_in_the_workdir_does_not_replace_the_workers_own(call, tmp_path):
    (tmp_path / "json.py").touch()
    run = call("builtins:int", args=["many"], workdir=str(tmp_path))
    assert run["reason"]["code"] == "exception"


def test_a_warm_process_is_shared_and_set_up_once(call):
    runs = [call("tasks:introduce", setup="tasks:prepare", reuse_process=True) for _ in range(2)]
    pid = runs[0]["output"].split()[0]
    assert [run["output"] for run in runs] == [f"{pid} 1 {run['id']}\n" for run in runs]
    other = call("tasks:introduce", setup="tasks:prepare", reuse_process=True, env={"A": "b"})
    assert other["output"].split()[0] != pid


@pytest.mark.parametrize(
    ("function", "fields", "status"),
    [("time:sleep", {"args": [300], "timeout": 1}, "timed_out"), ("os:abort", {}, "failed")],
)
def test_a_warm_process_is_replaced_after_a_timeout_or_crash(call, function, fields, status):
    before = call("os:getpid", reuse_process=True)
    assert call(function, reuse_process=True, **fields)["status"] == status
    after = call("os:getpid", reuse_process=True)
    assert after["status"] == "succeeded"
    assert after["output"] != before["output"]


def test_warm_calls_that_wait_for_each_other_run_side_by_side(call):
    for _ in ("cold", "warm"):
        assert call("tasks:meet", args=[3], tasks=3, reuse_process=True)["status"] == "succeeded"


def test_quick_warm_calls_each_keep_their_own_output(call, service):
    run = call("os:getenv", args=["JOB_TASK_INDEX"], tasks=40, reuse_process=True)
    outputs = [service.output(run["id"], task=task) for task in range(40)]
    assert outputs == [f"{task}\n" for task in range(40)]


def test_a_callables_arguments_keep_their_types(call):
    value = {"ü😀": [1, 2.5, None, True, "", 10**30]}
    assert call("builtins:repr", args=[value])["output"] == f"{value!r}\n"


def test_a_warm_call_that_handles_term_ends_without_a_kill(call):
    run = call("tasks:exit_on_term", reuse_process=True, timeout=2, stop_grace=20)
    assert (run["status"], run["attempts"][0]["exit_code"]) == ("timed_out", 0)


def test_a_parameter_leaves_no_trace_in_a_warm_process(call):
    def mode(**params):
        return call(
            "os:getenv", args=["MODE"], reuse_process=True, env={"MODE": "base"}, params=params
        )["output"]

    assert [mode(), mode(MODE="own"), mode(), mode(MODE="own")] == ["base\n", "own\n"] * 2


@pytest.mark.parametrize("function", ["tasks:leave_child", "tasks:leave_grandchild"])
def test_the_processes_of_a_warm_call_end_with_it(call, function):
    run = call(function, reuse_process=True)
    assert run["status"] == "succeeded"
    wait_for(lambda: not is_alive(int(run["output"])))


def test_http_expands_variables_in_headers_only(service, web):
    script = f"POST {web}/201\nX-Key: key ${{KEY}}\n\nbody ${{KEY}}"
    run = service.execute(script, script_type="http", env={"KEY": "7"})
    assert (run["status"], run["output"]) == (
        "succeeded",
        "HTTP/1.0 201 Created\nkey 7|body ${KEY}",
    )


def test_http_failures_say_why(service, web):
    def reason(script, **fields):
        return service.execute(script, script_type="http", **fields)["reason"]

    assert reason(f"POST {web}/503")["detail"] == "The server answered with status 503."
    assert reason(f"POST http://127.0.0.1:{free_port()}/")["code"] == "http_failed"
    assert reason(f"POST {web}/200\nContent-Length: 1\n\nlonger")["code"] == "http_failed"
    assert (
        reason(f"POST {web}/200", env={"ALL_PROXY": "socks4://127.0.0.1"})["code"] == "http_failed"
    )
    injected = reason(f"POST {web}/200\nX-Key: ${{KEY}}", env={"KEY": "a\r\nX-Evil: b"})
    assert injected["code"] == "bad_header_variable"


def test_sql_binds_parameters_and_leaves_quoted_text_alone(service, database_url):
    script = """
        CREATE TABLE notes (body TEXT); -- a comment; with a semicolon
        INSERT INTO notes VALUES (:NOTE), ('50%; at :30');
        SELECT body FROM notes ORDER BY body;
    """
    fields = {"env": {"DATABASE_URL": database_url}, "params": {"NOTE": "x'); DROP TABLE notes"}}
    run = service.execute(script, script_type="sql", **fields)
    assert run["output"] == "2 rows changed\nbody\n50%; at :30\nx'); DROP TABLE notes\n"


def test_sql_strings_may_end_in_a_backslash(service, database_url):
    script = r"SELECT 'C:\' AS a; SELECT 'x; :HOME' AS b"
    run = service.execute(script, script_type="sql", env={"DATABASE_URL": database_url})
    assert run["output"] == "a\nC:\\\nb\nx; :HOME\n"


@on_postgres
def test_a_stopped_sql_job_cancels_its_query(service, database_url, postgres):
    def sleepers():
        with postgres.connect() as connection:
            query = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = %s"
            return connection.execute(query, [database_url.rpartition("/")[2]]).fetchall()

    service.add(
        "SELECT pg_sleep(300)", "sleeper", script_type="sql", env={"DATABASE_URL": database_url}
    )
    run_id = service.start("sleeper")
    wait_for(sleepers)
    service.call("POST", f"/runs/{run_id}/stop")
    wait_for(lambda: not sleepers())


def test_sql_is_one_transaction(service, tmp_path):
    env = {"DATABASE_URL": f"sqlite:///{tmp_path}/own.db"}
    run = service.execute("CREATE TABLE t (a); SELECT nothing FROM t", script_type="sql", env=env)
    assert run["reason"]["code"] == "sql_failed"
    with closing(sqlite3.connect(tmp_path / "own.db")) as database:
        assert database.execute("SELECT name FROM sqlite_master").fetchall() == []


def test_an_interpreter_from_the_settings_runs_source_text(service):
    assert service.execute("BEGIN { print 6 * 7 }", script_type="awk")["output"] == "42\n"


@pytest.mark.parametrize("script_type", ["groovy", "ghost"])
def test_a_type_that_cannot_run_is_named_and_never_given_to_a_shell(service, script_type):
    run = service.execute("touch ran-in-a-shell", script_type=script_type)
    assert run["status"] == "failed"
    assert script_type in run["reason"]["detail"]
    assert not (service.folder / "ran-in-a-shell").exists()


def test_a_plugin_adds_a_script_type(serve, tmp_path):
    (tmp_path / "shout.py").write_text(
        "from jobs.scripts.program import Program\n"
        "def program(job): return Program(['echo', job.script.upper()])\n"
    )
    metadata = tmp_path / "shout-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: shout\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[jobclock.script_types]\nshout = shout:program\n")
    assert serve(PYTHONPATH=tmp_path).execute("hello", script_type="shout")["output"] == "HELLO\n"
