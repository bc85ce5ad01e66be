"""A service that serves a whole installation."""

import signal

from tests.support.waiting import wait_for

FILE = """
channels: {ops: {url: {from_env: OPS_URL}}}
secrets: {PASSWORD: {from_file: password}}
calendars: {closed: {yearly: [02-29]}}
environments: {staging: {defaults: {env: {STAGE: staging}}}}
jobs: [{name: job, script: 'echo $STAGE ${#PASSWORD}', secrets: PASSWORD, blackouts: closed}]
"""


def test_a_reload_reads_a_rotated_secret(serve, tmp_path):
    (tmp_path / "all.yaml").write_text(FILE)
    (tmp_path / "password").write_text("hunter2")
    service = serve("all.yaml", "--environment", "staging", OPS_URL="json://127.0.0.1:9/hunter2")
    assert service.output(service.finished(service.start())["id"]) == "staging 7\n"
    (tmp_path / "password").write_text("hunter22")
    service.process.send_signal(signal.SIGHUP)
    wait_for(lambda: len(service.events("jobs.applied")) == 2)
    assert service.output(service.finished(service.start())["id"]) == "staging 8\n"
    assert service.call("GET", "/channels")["items"][0]["source"] == str(tmp_path / "all.yaml")
    assert "hunter" not in service.log_path.read_text()
