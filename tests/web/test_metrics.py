import json
import math
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from jobs.admin.metrics import Metrics
from jobs.model.run import Status
from tests.support.marks import on_sqlite
from tests.support.waiting import wait_for
from tests.support.world import ADMIN

MONITORING = Path(__file__).parents[2] / "monitoring"
RULES = MONITORING / "prometheus-rules.yaml"
needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")),
    reason="Prometheus is not installed",
)


def samples(metrics):
    return {
        (sample.name.removeprefix("jobclock_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(metrics.exposition(ADMIN).decode())
        for sample in family.samples
    }


def test_series_per_job_are_capped_with_failing_jobs_first(world):
    metrics = Metrics(world.store, most_jobs=2)
    odd = 'z "\\ ジョブ'
    for name, status in {"a": "succeeded", "b": "succeeded", odd: "failed"}.items():
        world.start(world.add(name).id)
        world.finish(world.claim()[0], Status(status))
    world.start("a")
    found = samples(metrics)
    assert {key[1]: n for key, n in found.items() if key[0] == "job_failures"} == {odd: 1, "a": 0}
    assert found["job_last_success_timestamp_seconds", "a"] == world.now.timestamp()
    assert [found["runs_total", status] for status in ("succeeded", "failed", "lost")] == [2, 1, 0]
    assert [found[name,] for name in ("job_series_capped", "queue_depth", "slots")] == [1, 1, 32]
    assert found["nodes", "live"] == 1


@on_sqlite
def test_a_channel_that_does_not_exist_counts_as_failing_while_alerts_wait_for_it(world):
    jobs = [{"name": "job", "script": "true", "alerts": {"to": ["nowhere"]}}]
    world.admin.apply(ADMIN, {"jobs": jobs}, served=["jobs.yaml"])
    world.start()
    world.finish(world.claim()[0], Status.FAILED)
    found = samples(Metrics(world.store, most_jobs=0))
    assert (found["alerts_pending", "nowhere"], found["channel_failing", "nowhere"]) == (1, 1)


def test_a_backfill_is_not_late(world):
    metrics = Metrics(world.store, most_jobs=0)
    world.add(cron="@daily")
    world.admin.backfills.start(ADMIN, "job", {"from": "2027-01-13"})
    world.finish(world.claim()[0])
    world.start()
    world.advance(seconds=7)
    world.finish(world.claim()[0])
    found = samples(metrics)
    assert [found[f"run_lateness_seconds_{part}",] for part in ("count", "sum")] == [1, 7]


@contextmanager
def prometheus(folder, target, token):
    """A function that gives the finite values of a query."""
    scrape = {
        "job_name": "any name",
        "authorization": {"credentials": token},
        "static_configs": [{"targets": [target.removeprefix("http://")]}],
    }
    settings = {"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def values(query):
        try:
            answer = httpx.get(f"http://{address}/api/v1/query", params={"query": query})
        except httpx.ConnectError:
            return []
        assert answer.status_code in (200, 503), answer.text
        result = answer.json()["data"]["result"] if answer.is_success else []
        return [value for each in result if math.isfinite(value := float(each["value"][1]))]

    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with subprocess.Popen(
        ["prometheus", *options, f"--web.listen-address={address}"], cwd=folder
    ) as server:
        try:
            yield values
        finally:
            server.kill()


@needs_prometheus
@on_sqlite
def test_prometheus_scrapes_the_service_and_answers_every_query_that_we_ship(serve, tmp_path):
    service = serve()
    token = service.call("POST", "/tokens", {"name": "prometheus", "role": "viewer"})["token"]
    service.call("PUT", "/channels/ops", {"url": "json://127.0.0.1/unused"})
    service.call("PUT", "/pools/few", {"limit": 2})
    service.add("true", every="1s")
    service.execute("false")
    url = f"{service.url}/metrics"
    assert httpx.get(url).status_code == 401
    text = httpx.get(url, headers={"Authorization": f"Bearer {token}"}).raise_for_status().text
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    subprocess.run(["promtool", "check", "rules", RULES], check=True)

    panels = json.loads((MONITORING / "grafana-dashboard.json").read_text())["panels"]
    rules = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
    conditions = {rule["alert"]: rule["expr"] for rule in rules}
    with prometheus(tmp_path, service.url, token) as values:
        for target in (target for panel in panels for target in panel["targets"]):
            query = target["expr"].replace("$job", "any name").replace("$__rate_interval", "1m")
            wait_for(lambda query=query: values(query))
        for name in set(re.findall(r"jobclock_\w+", RULES.read_text())):
            assert values(name), name
        assert [name for name, query in conditions.items() if values(query)] == [
            "JobclockJobFailing"
        ]
        service.kill()
        wait_for(lambda: values(conditions["JobclockDown"]))
