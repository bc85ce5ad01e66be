"""The machine runs out of something, and the service recovers by itself."""

import os
import resource
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import httpx
import pytest

from tests.support.marks import as_root, on_sqlite
from tests.support.processes import children_of
from tests.support.waiting import lines_of, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses tmpfs and prlimit")

UNTIL_GO = "echo waiting; until [ -e go ]; do sleep 0.05; done; echo done"


@pytest.fixture
def serve(serve):
    """A forked service has loaded modules which a real one may first need during the shortage."""
    return partial(serve, forked=False)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]).returncode:
        pytest.skip("needs the right to mount")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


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
