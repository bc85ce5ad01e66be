"""Real scripts with `survive_restart`, while their service, their keeper or their disk fails."""

import os
import signal

import pytest

from jobs.errors import InvalidInputError
from tests.support.marks import as_root, on_postgres, on_sqlite
from tests.support.processes import is_alive
from tests.support.surviving import SCRIPT, story
from tests.support.waiting import lines_of, wait_for


def folders(tmp_path):
    return list(tmp_path.glob("home/attempts/*"))


@pytest.mark.parametrize(("end", "ends_while_away"), [("terminate", False), ("kill", True)])
def test_it_runs_once_and_keeps_its_output_values_and_exit_code(
    serve, surviving, tmp_path, end, ends_while_away
):
    first = serve()
    running = surviving(first, retry={"attempts": 2})
    wait_for(lambda: first.output(running.run_id))
    getattr(first, end)()
    running.finish() if ends_while_away else running.print_while_away()
    second = serve()
    if not ends_while_away:
        wait_for(lambda: second.call("GET", "/jobs/job/state")["values"])
        assert second.run(running.run_id)["reason"] is None
        assert [node["busy"] for node in second.call("GET", "/nodes")["items"]] == [1]
        running.finish()

    run = second.finished(running.run_id)
    assert [(each["status"], each["exit_code"]) for each in run["attempts"]] == [("succeeded", 7)]
    assert second.output(run["id"]) == "before\nwhile away\nafter\n"
    assert (run["values"], len(running.starts)) == ({"pages": 3}, 1)
    assert second.call("GET", "/jobs/job/state")["values"] == {"CURSOR": "2"}
    assert (len(second.events("run.adopted")), second.events("run.started")) == (1, [])
    wait_for(lambda: not folders(tmp_path))


def test_it_can_be_stopped_after_two_restarts(serve, surviving):
    service = serve()
    running = surviving(service)
    for _ in range(2):
        service.kill()
        service = serve()
    service.call("POST", f"/runs/{running.run_id}/stop")
    assert story(service.finished(running.run_id)) == [("stopped", "stopped")]
    running.wait_until_gone()


@on_sqlite
@pytest.mark.parametrize(
    ("settings", "fields", "expected"),
    [
        ({}, {"timeout": 2}, ("timed_out", "timed_out")),
        ({"survival": 2}, {}, ("lost", "lease_ended")),
    ],
)
def test_its_limits_hold_while_the_service_is_away(serve, surviving, settings, fields, expected):
    service = serve(**settings)
    running = surviving(service, **fields)
    service.kill()
    running.wait_until_gone()
    assert story(serve().finished(running.run_id)) == [expected]


@on_postgres
def test_another_node_retries_it_only_after_it_has_ended(serve, surviving, tmp_path):
    settings = {"survival": 5, "node_timeout": 1}
    first = serve(node="first", **settings)
    looks_back = "for pid in $(cat started); do ps -o stat= -p $pid | grep -v Z; done; exit 7"
    stubborn = f'[ $JOB_ATTEMPT = 1 ] || {{ {looks_back}; }}\ntrap "" TERM\n{SCRIPT}'
    running = surviving(first, stubborn, retry={"attempts": 2, "delay": 0})
    other = serve(node="other", **settings)
    first.kill()
    reason = wait_for(lambda: other.run(running.run_id)["reason"])
    assert reason["code"] == "service_away"
    assert "The service on first is away." in other.cli("why", "job").stdout

    run = other.finished(running.run_id)
    assert story(run) == [("lost", "node_lost"), ("succeeded", None)]
    assert other.output(run["id"], attempt=2) == ""
    serve(node="first", **settings)
    assert not folders(tmp_path)


@pytest.mark.parametrize("service_is_away", [False, True])
@on_sqlite
def test_the_script_dies_with_its_keeper(serve, surviving, tmp_path, service_is_away):
    service = serve()
    running = surviving(service)
    wait_for(lambda: service.output(running.run_id))
    if service_is_away:
        service.kill()
    os.kill(running.keeper, signal.SIGKILL)
    running.wait_until_gone()
    service = serve() if service_is_away else service
    assert story(service.finished(running.run_id)) == [("lost", "keeper_died")]
    assert service.output(running.run_id) == "before\n"
    wait_for(lambda: not folders(tmp_path))


@on_sqlite
def test_an_attempt_that_the_database_does_not_know_is_killed(serve, surviving, tmp_path):
    service = serve()
    running = surviving(service)
    service.kill()
    serve(db=f"sqlite:///{tmp_path}/another.db", node_timeout=1)
    running.wait_until_gone()
    wait_for(lambda: not folders(tmp_path))
    assert story(serve().finished(running.run_id)) == [("lost", "node_lost")]


@on_sqlite
def test_no_secret_reaches_the_disk(serve, tmp_path):
    service = serve()
    service.call("PUT", "/secrets/KEY", {"value": 'sésame "ouvre"'})
    (tmp_path / "leaks.py").write_text(
        "import os, time\n"
        "def leak():\n"
        "    key = os.environ['KEY']\n"
        "    open(os.environ['JOB_REPORT'], 'a').write(f'key={key}\\nstate.K={key}\\n')\n"
        "    open('started', 'w').write(str(os.getppid()))\n"
        "    while not os.path.exists('finish'): time.sleep(0.02)\n"
        "    raise ValueError(key)\n"
    )
    service.add("leaks:leak", script_type="callable", secrets=["KEY"], survive_restart=True)
    run_id = service.start()
    keeper = wait_for(lambda: lines_of(tmp_path / "started"))[0]
    service.kill()
    (tmp_path / "finish").touch()
    wait_for(lambda: not is_alive(keeper))
    files = b"".join(path.read_bytes() for path in folders(tmp_path)[0].iterdir() if path.is_file())
    assert b"ValueError" in files
    assert b"ouvre" not in files
    run = serve().finished(run_id)
    assert run["reason"]["detail"] == "The function raised ValueError: ***"


def test_it_behaves_like_any_other_attempt(service):
    def both(script, **fields):
        runs = [service.execute(script, **fields, survive_restart=flag) for flag in (False, True)]
        return [(story(run), run["output"], run["values"]) for run in runs]

    hungry = "data = bytearray(b'x') * 200_000_000; import time; time.sleep(60)"
    for script, fields in [
        ("cat; nice; exit 3", {"stdin": "in\n", "nice": 3}),
        ("echo nonsense >> $JOB_REPORT", {}),  # Its note could overtake any output.
        ("true", {"workdir": "/nowhere"}),
        ("seq 400000", {}),
        ("builtins:dict", {"script_type": "callable", "kwargs": {"n": 1}}),
        ("GET http://127.0.0.1:9/", {"script_type": "http"}),
        (hungry, {"script_type": "python", "memory_limit": "50MB"}),
    ]:
        plain, kept = both(script, **fields)
        assert kept == plain


@on_sqlite
def test_kept_children_can_print_after_the_attempt(serve, tmp_path):
    child = "(until [ -e finish ]; do sleep 0.02; done; echo late && touch lived) &"
    run = serve().execute(child, keep_children=True, survive_restart=True)
    assert run["status"] == "succeeded"
    (tmp_path / "finish").touch()
    wait_for((tmp_path / "lived").exists)


@as_root
@on_sqlite
def test_it_can_run_as_another_user(serve):
    run = serve().execute("id -un; echo n=1 >> $JOB_REPORT", user="nobody", survive_restart=True)
    assert (run["output"], run["values"]) == ("nobody\n", {"n": 1})


@on_sqlite
def test_a_warm_process_is_refused(world):
    with pytest.raises(InvalidInputError, match="A warm process ends with the service"):
        world.add(
            script="os:getpid", script_type="callable", reuse_process=True, survive_restart=True
        )
