"""The machine runs out of something, and the service recovers by itself."""

import os
import resource
import signal
import socket
import sys
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import httpx
import pytest

from tests.support import disks
from tests.support.marks import as_root, on_sqlite
from tests.support.processes import children_of
from tests.support.surviving import SCRIPT
from tests.support.waiting import lines_of, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses tmpfs and prlimit")

UNTIL_GO = "echo waiting; until [ -e go ]; do sleep 0.05; done; echo done"


@pytest.fixture
def serve(serve):
    """A forked service has loaded modules which a real one may first need during the shortage."""
    return partial(serve, forked=False)


@pytest.fixture
def small_disk(tmp_path):
    with disks.small_disk(tmp_path / "disk") as disk:
        yield disk


@contextmanager
def no_descriptors(pid):
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    yield
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)


@as_root
@on_sqlite
def test_on_a_full_disk_runs_wait_and_nothing_acknowledged_is_lost(small_disk, serve, tmp_path):
    service = serve(db=f"sqlite:///{small_disk}/full.db")
    service.add("echo $JOB_DUE_AT >> due", "ticker", cron="* * * * * *", overlap="allow")
    service.add(UNTIL_GO)
    run_id = service.start()
    wait_for(lambda: service.output(run_id))

    with suppress(OSError):
        (small_disk / "filler").write_bytes(bytes(32 * 1024 * 1024))
    wait_for(
        lambda: "record" in (detail := httpx.get(f"{service.url}/readyz").text) or "plan" in detail
    )
    (tmp_path / "go").touch()
    refused = service.api.post("/jobs", json={"name": "late", "script": "true"})
    assert (refused.status_code, refused.json()["code"]) == (503, "database_unavailable")
    seen = len(lines_of(tmp_path / "due"))

    (small_disk / "filler").unlink()
    assert service.finished(run_id)["status"] == "succeeded"
    assert service.output(run_id) == "waiting\ndone\n"
    wait_for(lambda: len(lines_of(tmp_path / "due")) > seen + 1)
    assert service.runs("ticker", status="missed,skipped,lost") == []
    assert len(set(due := lines_of(tmp_path / "due"))) == len(due)


@on_sqlite
def test_without_file_descriptors_an_attempt_fails_and_the_next_one_runs(serve):
    service = serve()
    service.execute("true")
    (supervisor,) = children_of(service.process.pid)
    with no_descriptors(supervisor):
        assert os.strerror(24) in service.execute("true")["reason"]["detail"]
    assert service.execute("true")["status"] == "succeeded"


@on_sqlite
def test_a_service_without_file_descriptors_answers_again_once_it_has_some(serve, tmp_path):
    service = serve()
    service.add("echo >> ticks", cron="* * * * * *")
    wait_for(lambda: lines_of(tmp_path / "ticks"))
    url = httpx.URL(service.url)
    with no_descriptors(service.process.pid), socket.create_connection((url.host, url.port)):
        wait_for(lambda: service.events("asyncio"))
    seen = len(lines_of(tmp_path / "ticks"))
    wait_for(lambda: len(lines_of(tmp_path / "ticks")) > seen)
    wait_for(lambda: httpx.get(f"{service.url}/readyz", timeout=30).is_success)


def test_200_followers_all_get_the_output_and_hold_up_no_one(serve, tmp_path):
    service = serve()
    service.add(UNTIL_GO)
    path = f"{service.url}/api/v1/runs/{service.start()}/output?follow=true"
    limits = httpx.Limits(max_connections=None)
    with (
        httpx.Client(headers=service.api.headers, limits=limits, timeout=60) as client,
        ExitStack() as stack,
    ):
        followers = [
            stack.enter_context(client.stream("GET", path)).iter_lines() for _ in range(200)
        ]
        assert {next(lines) for lines in followers} == {"waiting"}
        assert service.execute("touch go")["status"] == "succeeded"
        assert {tuple(lines) for lines in followers} == {("done",)}


@on_sqlite
def test_kept_children_do_not_use_up_the_supervisors_descriptors(serve):
    service = serve(slots=2)
    (supervisor,) = children_of(service.process.pid)
    resource.prlimit(supervisor, resource.RLIMIT_NOFILE, (48, 48))
    run = service.execute("sleep 60 & echo $!", keep_children=True, tasks=60)
    for line in run["output"].splitlines():
        if line.isdigit():
            os.kill(int(line), signal.SIGKILL)
    assert run["status"] == "succeeded"


@as_root
@on_sqlite
@pytest.mark.parametrize("room_comes_back", [True, False])
def test_a_keeper_on_a_full_disk_gives_a_true_record(small_disk, serve, surviving, room_comes_back):
    service = serve(home=small_disk / "home")
    # The output is too long for the room that is left in its file's last block.
    script = surviving(
        service,
        SCRIPT.replace("echo before", "echo before; n=5000").replace('echo "while away"', "seq $n"),
    )
    wait_for(lambda: service.output(script.run_id))
    with suppress(OSError):
        (small_disk / "filler").write_bytes(bytes(32 * 1024 * 1024))
    refused = service.execute("touch ran", survive_restart=True)
    assert "No space left on device" in refused["reason"]["detail"]
    assert not (service.folder / "ran").exists()

    script.print_while_away()
    wait_for(lambda: "\n1\n" in service.output(script.run_id))
    if room_comes_back:
        (small_disk / "filler").unlink()
    script.finish()
    run, output = service.finished(script.run_id), service.output(script.run_id)
    assert (run["status"], run["values"]) == ("succeeded", {"pages": 3})
    assert service.call("GET", "/jobs/job/state")["values"] == {"CURSOR": "2"}
    if room_comes_back:
        assert output.split() == ["before", *map(str, range(1, 5001)), "after"]
    else:
        assert "bytes omitted" in output
        assert output.endswith("since the data folder had no room for it.\n")
