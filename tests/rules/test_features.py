"""Nodes that differ in what they can handle."""

import pytest

from jobs.errors import ConflictError
from jobs.model.definition import JobDefinition
from jobs.model.node import NodeState
from jobs.rules import features
from jobs.service.duties.check_jobs import JobChecker
from jobs.store.queue.plan import plan_due_jobs
from tests.support.marks import on_postgres
from tests.support.world import ADMIN, corrupt_jobs


@pytest.fixture
def newer_node(world, monkeypatch):
    """As if the first release, which the world's own node runs, had lacked three features."""
    lacked = {"timeout", "retry.factor", "overlap=replace"}
    monkeypatch.setattr(features, "IN_EVERY_RELEASE", features.IN_EVERY_RELEASE - lacked)
    assert lacked <= set(world.join("newer").node.features)


def join_later_release(world):
    node = world.join("later")
    world.sql("UPDATE nodes SET features = :features WHERE name = 'later'", features='["novel"]')
    return node


@pytest.mark.parametrize(
    ("fields", "feature"),
    [
        ({"timeout": "1m"}, "timeout"),
        ({"retry": {"factor": 3}}, "retry.factor"),
        ({"overlap": "replace"}, "overlap=replace"),
    ],
)
@on_postgres
def test_a_change_that_an_older_node_could_not_read_names_that_node(
    world, newer_node, fields, feature
):
    world.add("plain", overlap="queue", retry={"attempts": 2})
    entry = {"name": "job", "script": "true", **fields}
    for change in (
        lambda: world.add(**fields),
        lambda: world.admin.jobs.update(ADMIN, "plain", fields),
        lambda: world.admin.apply(ADMIN, {"jobs": [entry], "dry_run": True}),
    ):
        with pytest.raises(ConflictError) as refusal:
            change()
        assert refusal.value.code == "older_node"
        assert f"The node one runs jobclock {world.heartbeat.node.version}" in str(refusal.value)
        assert f"“{feature}”" in str(refusal.value)


@pytest.mark.parametrize("how", ["stopped", "killed"])
@on_postgres
def test_an_older_node_that_is_gone_holds_up_no_change(world, newer_node, how):
    if how == "stopped":
        world.heartbeat.set_state(NodeState.STOPPED)
    else:
        world.now += world.settings.node_timeout
    assert world.add(timeout="1m").timeout


def test_the_checks_of_a_response_are_features_but_their_paths_are_not():
    job = JobDefinition(name="a", script="b", expect_response={"json": {"a.b": {"c": 1}}})
    assert features.used_by(job) == {"expect_response", "expect_response.json"}
    assert features.used_by(job) < features.of_this_release()


def test_a_node_offers_every_feature_that_a_job_can_use(monkeypatch):
    monkeypatch.setattr(features, "IN_EVERY_RELEASE", frozenset())
    job = JobDefinition(name="a", script="b", alerts={"on_output": True}, catch_up="all")
    used = {"name", "script", "alerts", "alerts.on_output", "catch_up", "catch_up=all"}
    assert used == features.used_by(job) < features.of_this_release()


@on_postgres
def test_a_job_of_a_later_release_is_left_to_its_node_for_as_long_as_there_is_one(
    world, stepped_node
):
    world.add_channel()
    world.add(description="x")
    corrupt_jobs(world.store, '"description"', '"novel"')
    later, ours = join_later_release(world), stepped_node()
    world.start()
    ours.work_off()
    JobChecker(world.store).step()
    assert (world.story(), world.alerts()) == (["queued:about_to_start"], [])
    with pytest.raises(ConflictError, match="cannot handle “novel”"):
        world.admin.jobs.update(ADMIN, "job", {"script": "false"})

    later.set_state(NodeState.STOPPED)
    ours.dispatcher.reconcile()
    ours.work_off()
    assert world.story() == ["failed:unreadable_job"]


@on_postgres
def test_the_planner_leaves_the_rules_of_a_later_release_and_plans_the_jobs_behind_them(world):
    for name in ("first", "second"):
        world.add(name, cron="* * * * *", overlap="queue")
    world.add("behind", cron="* * * * *", sort_order=1)
    corrupt_jobs(world.store, '"overlap"', '"novel"')
    join_later_release(world)
    world.advance(minutes=1)
    with world.store.write() as tx:
        assert plan_due_jobs(tx, limit=2) == 1
    assert (world.story("behind"), world.story("first")) == (["queued:about_to_start"], [])
    assert world.job("first").enabled


@on_postgres
def test_a_script_type_is_left_to_a_node_that_has_it(world, stepped_node):
    lacking = stepped_node("lacking")
    having = stepped_node("having", interpreters={"posix": "sh"}, slots=1)
    for name, fields in [("posix", {"script_type": "posix"}), ("plain", {})]:
        world.add(name, **fields)
        world.start(name)
    lacking.work_off()
    assert (world.story("posix"), world.story("plain")) == (
        ["queued:about_to_start"],
        ["succeeded"],
    )
    having.work_off()
    assert world.story("posix") == ["succeeded"]

    having.heartbeat.set_state(NodeState.STOPPED)
    world.start("posix")
    lacking.dispatcher.reconcile()
    lacking.work_off()
    assert world.story("posix")[1] == "failed:unknown_script_type"
