"""On PostgreSQL, today's code migrates the database under a released node, and both run on."""

from collections import Counter
from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from tests.releases.additions import ADDITIONS, remove_damaged_rows
from tests.releases.reading import read_everything
from tests.releases.released_client import ReleasedClient
from tests.support.marks import on_postgres
from tests.support.waiting import lines_of, wait_for

pytestmark = [on_postgres, pytest.mark.empty_database]

NOTE_START = 'echo "$JOB_NAME $JOB_DUE_AT $JOB_NODE" >> "$STARTS"'
TARGETS = {"on-old": "old", "on-new": "new", **{f"anywhere-{n}": "all" for n in range(4)}}


@pytest.fixture
def old(release, serve):
    return serve(python=release.python, node="old")


def starts_in(path):
    return [tuple(line.split()) for line in lines_of(path)]


def test_every_due_time_runs_once_through_the_upgrade(old, serve, tmp_path):
    starts, gate = tmp_path / "starts", tmp_path / "gate"
    for name, target in TARGETS.items():
        env = {"STARTS": str(starts)}
        old.add(NOTE_START, name, every="1s", overlap="allow", target=target, env=env)
    old.add(f"echo before; until [ -e '{gate}' ]; do sleep 0.1; done; echo after", "long")
    long_run = old.start("long")
    # After five uses the driver prepares a statement, which a new column could then invalidate.
    wait_for(lambda: len(old.runs("on-old", status="succeeded")) > 6 and old.output(long_run))

    new = serve(node="new")
    before = len(old.runs("on-old"))
    wait_for(lambda: len(new.runs("on-old", status="succeeded")) > before + 5)
    gate.touch()
    assert new.finished(long_run)["status"] == "succeeded"
    assert new.output(long_run) == "before\nafter\n"

    for name in TARGETS:
        old.call("PATCH", f"/jobs/{name}", {"every": None})
    wait_for(lambda: not new.call("GET", "/runs", status="queued,running")["items"])

    recorded = []
    for name in TARGETS:
        runs = new.runs(name)
        times = sorted(datetime.fromisoformat(run["due_at"]) for run in runs)
        assert {later - earlier for earlier, later in pairwise(times)} == {timedelta(seconds=1)}
        assert {run["status"] for run in runs} == {"succeeded"}
        recorded += [
            (name, datetime.fromisoformat(run["due_at"]).isoformat(), attempt["node"])
            for run in runs
            for attempt in run["attempts"]
        ]
        assert [len(run["attempts"]) for run in runs] == [1] * len(runs)
    assert Counter(starts_in(starts)) == Counter(recorded)
    assert {node for *_, node in recorded} == {"old", "new"}
    for node in (old, new):
        assert node.events("duty.failed") + node.events("node.rejoining") == []


def test_a_run_has_tasks_and_followers_on_both_nodes(old, serve):
    new = serve(node="new")
    new.add("echo $JOB_NODE", "everywhere", run_on="each")
    new.add("true", "then-old", after=["everywhere"], target="old")
    old.add("true", "then-new", after=["then-old"], target="new")
    run = old.finished(new.start("everywhere"))
    assert {attempt["node"] for attempt in run["attempts"]} == {"old", "new"}
    wait_for(lambda: old.runs("then-new", status="succeeded"))


def test_the_released_node_reads_and_delivers_what_the_new_one_wrote(release, old, serve, webhook):
    new = serve(node="new")
    new.call("PUT", "/secrets/KEY", {"value": "twelve bytes"})
    new.call("PUT", "/calendars/holidays", {"dates": ["2020-12-25"]})
    # Alerts fail until the new node has gone, so only the released one can deliver them.
    webhook.status = 503
    new.call("PUT", "/channels/ops", {"url": webhook.url, "default": True})
    failed = new.execute("echo oh no; exit 7", "fails", target="new", blackouts=["holidays"])
    assert new.execute("echo ${#KEY}", target="old", secrets=["KEY"])["output"] == "12\n"
    for add in ADDITIONS:
        add(new)
    remove_damaged_rows(new)

    with ReleasedClient(release, old) as asks_old, ReleasedClient(release, new) as asks_new:
        from_old, from_new = read_everything(asks_old), read_everything(asks_new)
    for call in ("jobs", "calendars", "secrets", "audit", ("output", failed["id"])):
        assert from_old[call] == from_new[call], call
    assert from_old["run", failed["id"]]["attempts"][0]["exit_code"] == 7
    assert {node["name"]: node["state"] for node in from_old["nodes"]} == {
        "old": "live",
        "new": "live",
    }

    assert new.terminate() == 0
    webhook.status = 200
    wait_for(lambda: not old.call("GET", "/alerts", delivery="pending")["items"])
    alerts = old.call("GET", "/alerts")["items"]
    assert {alert["delivery"] for alert in alerts} == {"sent"}
    assert len(webhook.bodies) == len(alerts)
    assert "oh no" in webhook.bodies[0]
