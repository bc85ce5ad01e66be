"""The real client of Fess, and a second jobclock, against a running service."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.formats.fess.test_reader import CRAWL, backup
from tests.support.marks import on_sqlite
from tests.support.served import TOKEN
from tests.support.waiting import wait_for

FESSCTL = os.environ.get("FESSCTL") or shutil.which("fessctl")

pytestmark = pytest.mark.parametrize("service", ["sqlite"], indirect=True)


@pytest.mark.skipif(not FESSCTL, reason="fessctl is not on PATH, and FESSCTL does not name it")
@pytest.mark.parametrize(("version", "output"), [("15.9.0", "text"), ("14.19.0", "json")])
def test_fessctl(service, version, output):
    def fessctl(*arguments):
        env = {"FESS_ENDPOINT": service.url, "FESS_ACCESS_TOKEN": TOKEN, "FESS_VERSION": version}
        command = [FESSCTL, *arguments, "--output", output]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        if output == "json":  # Here it exits with 0 whatever the answer.
            assert json.loads(done.stdout).get("response", {}).get("status", 0) == 0, done.stdout
        return done.stdout

    name = f"greet-{output}"
    assert "green" in fessctl("ping").lower()
    created = fessctl(
        *("scheduler", "create", "--name", name, "--target", "all", "--script-type", "shell"),
        *("--script-data", "true", "--job-logging", "true", "--cron-expression", "0 0 29 feb *"),
    )
    job = service.call("GET", f"/jobs/{name}")["id"]
    assert job in created
    fessctl("scheduler", "update", job, "--script-data", "echo $((6 * 7))-ready; sleep 100")
    assert "sleep 100" in fessctl("scheduler", "get", job)
    assert "0 0 29 feb *" in fessctl("scheduler", "list")

    log = re.search(r'(?:Job Log ID: |"jobLogId": ")(\d+)', fessctl("scheduler", "start", job))[1]
    wait_for(lambda: service.output(log))
    fessctl("scheduler", "stop", job)
    assert service.finished(log)["status"] == "stopped"
    assert name in fessctl("joblog", "list")
    assert re.search("42-ready.+Stopped by admin", fessctl("joblog", "get", log))

    fessctl("joblog", "delete", log)
    assert service.runs(job) == []
    fessctl("scheduler", "delete", job)
    assert service.api.get(f"/jobs/{job}").status_code == 404


def test_an_unknown_script_type_is_stored_and_never_reaches_a_shell(service):
    setting = {"name": "odd", "target": "all", "script_type": "cobol", "sort_order": 0}
    setting |= {"script_data": f"touch {service.folder}/ran", "available": True}
    fess = f"{service.url}/api/admin"
    service.call("POST", f"{fess}/scheduler/setting", setting)
    log_id = service.call("PUT", f"{fess}/scheduler/odd/start")["response"]["job_log_id"]
    service.finished(log_id)
    log = service.call("GET", f"{fess}/joblog/log/{log_id}")["response"]["log"]
    assert log["job_status"] == "fail"
    assert "cannot run the script type “cobol”" in log["script_result"]
    assert not (service.folder / "ran").exists()


@on_sqlite
def test_an_imported_crawler_is_started_in_the_other_service(service, serve):
    crawl = {"id": "crawl", "name": "Crawl", "script": "echo crawling"}
    service.call("POST", "/apply", {"jobs": [crawl]})
    token = service.call("POST", "/tokens", {"name": "scheduler", "role": "operator"})["token"]

    scheduler = serve()
    text = backup(crawl=CRAWL | {"cronExpression": ""})
    applied = scheduler.cli("apply", "-", "--fess-url", service.url, stdin=text)
    assert applied.returncode == 0, applied.stderr
    assert "FESS_TOKEN" in applied.stderr
    scheduler.call("PUT", "/secrets/FESS_TOKEN", {"value": token})
    assert scheduler.finished(scheduler.start("crawl"))["status"] == "succeeded"

    [run] = service.runs("crawl")
    assert service.finished(run["id"])["started_by"] == "scheduler"
    assert service.output(run["id"]) == "crawling\n"
    service.call("POST", "/jobs/crawl/pause")
    refused = scheduler.finished(scheduler.start("crawl"))
    assert refused["status"] == "failed"
    assert "Failed to start job Crawl." in scheduler.output(refused["id"])
