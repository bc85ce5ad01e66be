"""`script_type: celery`, with a real Redis behind a real Sentinel."""

import json
import shutil

import pytest

from tests.support.celery_fleet import redis_server, running, worker
from tests.support.processes import free_port

pytestmark = [
    pytest.mark.skipif(not shutil.which("redis-server"), reason="Redis is not installed"),
    pytest.mark.parametrize("service", ["sqlite"], indirect=True),
]

OPTIONS = {"master_name": "main", "sentinel_kwargs": {"password": "hunter2"}}


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    folder, master, port = tmp_path_factory.mktemp("sentinel"), free_port(), free_port()
    (folder / "sentinel.conf").write_text(
        f"bind 127.0.0.1\nport {port}\nrequirepass hunter2\n"
        f"sentinel monitor main 127.0.0.1 {master} 1\n"
    )
    sentinel = ["redis-server", "sentinel.conf", "--sentinel"]
    with redis_server(folder, master), running(sentinel, folder, ready="+monitor"):
        url = f"sentinel://127.0.0.1:{port}"
        yield {"CELERY_BROKER_URL": url, "CELERY_RESULT_BACKEND": url}


def test_a_task_and_its_result_go_through_the_named_master(service, urls, tmp_path):
    names = ["broker_transport_options", "result_backend_transport_options"]
    env = urls | {f"CELERY_{name.upper()}": json.dumps(OPTIONS) for name in names}
    with worker(tmp_path, urls, **dict.fromkeys(names, OPTIONS)):
        run = service.execute("fleet.add", script_type="celery", args=[1, 2], env=env)
    assert run["output"].splitlines()[1:] == ["3 from celery"]


def test_a_missing_master_name_is_named(service, urls):
    env = {"CELERY_BROKER_URL": urls["CELERY_BROKER_URL"]}
    run = service.execute("fleet.add", script_type="celery", env=env)
    assert (run["status"], run["reason"]["code"]) == ("failed", "celery_not_sent")
    assert "master_name" in run["reason"]["detail"]
