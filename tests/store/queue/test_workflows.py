"""Runs with steps, on a real database."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from jobs.errors import ConflictError, NotFoundError
from jobs.messages import verbatim
from jobs.model.attention import AttentionQuery
from jobs.model.queries import OutputQuery, WhyQuery
from jobs.model.run import Status
from jobs.service.duties.backfill import Backfiller
from jobs.service.duties.time_out_runs import RunTimer
from jobs.store.queue import prune, rescue
from jobs.store.queue.passing import passed_to
from jobs.store.queue.plan import plan_start_jobs
from jobs.store.queue.record import Outcome, record_results
from tests.support.marks import on_postgres
from tests.support.workflows import add_workflow, end, statuses, step, work
from tests.support.world import ADMIN

ETL = (
    step("orders"),
    step("stock"),
    step("load", "orders", "stock"),
    step("check", "load", for_each="load.tables"),
    step("undo", "check", when="failure"),
    step("clean-up", "check", "undo", when="always"),
)
TABLES = {"tables": ["a", "b"]}
GATED = (step("build"), step("publish", "build", approval=True))


def rerun(world, run):
    return world.admin.runs.rerun(ADMIN, run.id, {"from_failure": True})


def time_out(world):
    RunTimer(world.store, poll=world.settings.poll_interval).step()


def test_a_step_waits_for_all_its_needs(world):
    add_workflow(world, *ETL)
    run = world.start()
    orders, stock = world.claim()
    end(world, orders)
    assert (world.claim(), world.run(run.id).active) == ([], True)
    end(world, stock)
    assert work(world, load=TABLES, check={"rows": 7}) == [["load"], ["check"] * 2, ["clean-up"]]

    run = world.run(run.id)
    assert (run.status, statuses(run)["undo"]) == ("succeeded", "skipped")
    assert run.steps[3].values == {"rows": [7, 7]}
    checks = [(each.task, each.step_task, each.item) for each in run.attempts if each.item]
    assert checks == [(3, 0, "a"), (4, 1, "b")]


@on_postgres
def test_two_needs_that_end_at_once_start_their_step_once(world):
    add_workflow(world, *ETL[:3], overlap="allow")
    for _ in range(10):
        world.start()
    with ThreadPoolExecutor(4) as threads:
        list(
            threads.map(
                lambda claim: end(world, claim), sorted(world.claim(), key=lambda c: c.run_id)
            )
        )
    assert work(world) == [["load"] * 10]


def test_a_failure_counts_however_far_back_and_the_alert_names_its_step(world):
    world.add_channel()
    add_workflow(world, *ETL, step("report", "clean-up"))
    run = world.start()
    assert work(world, fails=["stock"]) == [["orders", "stock"], ["undo"], ["clean-up"]]
    run = world.run(run.id)
    assert (run.status, run.reason.code) == ("failed", "step_failed")
    assert run.steps[-1].reason.detail == "The earlier step “stock” failed."
    assert [each.headline.detail for each in world.alerts()] == [
        "“job” failed at the step “stock”."
    ]


def test_each_step_has_its_own_retries_pool_and_target(world):
    world.admin.cluster.put_pool(ADMIN, "db", {"limit": 1})
    other = world.join("two")
    flaky = step("a", retry={"attempts": 2, "delay": "1s"})
    add_workflow(world, flaky, step("b", "a", pool="db", target="two", tasks=2))
    run = world.start()
    assert work(world, fails=["a"]) == [["a"]]
    assert world.run(run.id).reason.code == "waiting_to_retry"
    with pytest.raises(ConflictError):
        world.admin.cluster.delete_pool(ADMIN, "db")
    world.advance(seconds=2)
    assert work(world) == [["a"]]
    (only,) = world.claim(on=other)
    world.finish(only, Status.FAILED, on=other)
    world.finish(*world.claim(on=other), on=other)
    assert statuses(world.run(run.id)) == {"a": "succeeded", "b": "failed"}


@pytest.mark.parametrize(
    ("values", "status", "code"),
    [
        ({}, "failed", "list_missing"),
        ({"tables": "a b"}, "failed", "value_is_no_list"),
        ({"tables": [0] * 1001}, "failed", "list_too_long"),
        ({"tables": []}, "succeeded", "empty_list"),
    ],
)
def test_a_list_that_gives_no_tasks(world, values, status, code):
    add_workflow(world, *ETL)
    run = world.start()
    assert ["clean-up"] in work(world, load=values)
    run = world.run(run.id)
    assert (run.status, run.steps[3].status, run.steps[3].reason.code) == (status, status, code)


def test_one_task_of_many_is_retried_while_the_others_run(world):
    add_workflow(world, step("a", tasks=3, retry={"attempts": 2, "delay": 0}))
    run = world.start()
    first, second, _ = world.claim()
    world.begin(second)
    end(world, first, Status.FAILED)
    assert [(each.step_task, each.number) for each in world.claim()] == [(0, 2)]
    assert world.run(run.id).steps[0].status == "running"


def test_values_that_are_too_large_together_fail_their_step(world):
    add_workflow(world, step("a", tasks=20))
    run = world.start()
    work(world, a={"text": "x" * 60_000})
    assert world.run(run.id).steps[0].reason.code == "step_values_too_large"


def test_a_rerun_keeps_what_succeeded_and_repeats_what_came_after_the_failure(world):
    add_workflow(world, *ETL)
    first = world.start()
    work(world, fails=["load"], orders={"file": "o.csv"})
    second = rerun(world, first)
    (load,) = world.claim()
    with world.store.read() as tx:
        assert passed_to(tx, [load])[0].variables == {"ORDERS_FILE": "o.csv"}
    end(world, load, **TABLES)
    assert work(world, fails=["check"]) == [["check"] * 2, ["undo"], ["clean-up"]]

    with world.store.write() as tx:
        prune.remove_runs(tx, [first.id])
    third = rerun(world, second)
    assert work(world) == [["check"] * 2, ["clean-up"]]
    third = world.run(third.id)
    assert (third.status, third.due_at) == ("succeeded", first.due_at)
    assert [each.kept_from for each in third.steps[:4]] == [first.id, first.id, second.id, None]
    assert third.values == {"file": "o.csv", **TABLES}
    with pytest.raises(ConflictError, match="no failure"):
        rerun(world, third)


def test_a_run_keeps_its_steps_and_a_rerun_takes_the_new_ones(world):
    add_workflow(world, step("a"), step("b", "a"), step("c", "b"))
    run = world.start()
    with pytest.raises(ConflictError, match="not finished"):
        rerun(world, run)
    mended = [step("a"), step("new"), step("b", "a", "new"), step("c", "b")]
    world.admin.jobs.update(ADMIN, "job", {"steps": mended})
    assert work(world, fails=["c"]) == [["a"], ["b"], ["c"]]
    rerun(world, run)
    assert work(world) == [["new"], ["b"], ["c"]]


def test_an_approval_is_asked_for_once_and_says_who_gave_it(world):
    world.add_channel()
    add_workflow(world, *GATED, step("other"))
    run = world.start()
    with pytest.raises(ConflictError, match="not waiting"):
        world.admin.approvals.approve(ADMIN, run.id, "publish")
    work(world)
    assert world.run(run.id).reason.code == "awaiting_approval"
    assert "“publish” waits" in world.admin.why(ADMIN, "job", WhyQuery()).detail
    assert [each.kind for each in world.alerts()] == ["approval"]
    concerns = world.admin.overview.attention(ADMIN, AttentionQuery()).concerns
    assert [each.kind for each in concerns] == ["approval"]

    with pytest.raises(NotFoundError, match="Did you mean “publish”"):
        world.admin.approvals.approve(ADMIN, run.id, "pubish")
    world.admin.approvals.approve(ADMIN, run.id, "publish")
    with pytest.raises(ConflictError, match="root has approved"):
        world.admin.approvals.reject(ADMIN, run.id, "publish", {})
    assert work(world) == [["publish"]]
    run = world.run(run.id)
    assert (run.status, run.steps[1].approval.by) == ("succeeded", "root")


def test_a_rejection_is_a_failure(world):
    add_workflow(world, {"name": "gate", "approval": True}, step("undo", "gate", when="failure"))
    run = world.start()
    world.admin.approvals.reject(ADMIN, run.id, "gate", {"reason": "Too low"})
    assert work(world) == [["undo"]]
    run = world.run(run.id)
    assert run.reason.detail == "The step “gate” failed. root rejected it. The reason: Too low"
    assert not run.steps[0].approval.approved


@pytest.mark.parametrize(
    ("overlap", "story"),
    [
        ("skip", ["queued:awaiting_approval", "skipped:still_waiting"]),
        ("queue", ["queued:awaiting_approval", "queued:waiting_for_run"]),
        ("replace", ["stopped:replaced", "queued:awaiting_approval"]),
    ],
)
def test_a_run_that_waits_for_approval_counts_for_overlap(world, overlap, story):
    add_workflow(world, *GATED, cron="* * * * *", overlap=overlap)
    for _ in range(2):
        world.plan(minutes=1)
        work(world)
    assert world.story() == story


def test_a_stop_starts_no_further_step(world):
    add_workflow(world, *ETL)
    run = world.start()
    orders, stock = world.claim()
    end(world, orders)
    world.admin.runs.stop(ADMIN, run.id)
    end(world, stock)
    assert (world.claim(), world.story()) == ([], ["stopped:stopped"])
    assert set(statuses(world.run(run.id)).values()) == {"succeeded", "stopped", "skipped"}


def test_a_pause_skips_all_of_a_run_that_has_not_begun(world):
    add_workflow(world, *ETL, cron="* * * * *")
    world.plan(minutes=1)
    world.admin.jobs.pause(ADMIN, "job", {})
    assert (world.claim(), world.story()) == ([], ["skipped:paused"])


def test_run_timeout_counts_waits_and_does_not_end_a_backfill(world):
    add_workflow(world, *GATED, cron="0 * * * *", run_timeout="1h")
    world.admin.backfills.start(ADMIN, "job", {"since": "2027-01-12"})
    work(world)
    world.advance(minutes=59)
    time_out(world)
    assert world.story()[0] == "queued:awaiting_approval"
    for _ in range(20):
        world.advance(hours=1)
        time_out(world)
        work(world)
    assert world.story() == ["timed_out:run_timed_out"] * 20
    Backfiller(world.store, poll=world.settings.poll_interval).step()
    assert len(world.runs()) > 20


def test_run_timeout_ends_the_retries_of_a_plain_job(world):
    world.add(run_timeout="1m", retry={"attempts": 9, "delay": "1h"})
    world.start()
    world.finish(*world.claim(), Status.FAILED)
    world.advance(minutes=1)
    time_out(world)
    assert world.story() == ["timed_out:run_timed_out"]


def test_a_late_step_gets_its_own_time_to_find_a_node(world):
    add_workflow(world, step("a"), step("b", "a", target="gpu"), catch_up_window="1h")
    run = world.start()
    (first,) = world.claim()
    world.advance(hours=2)
    end(world, first)
    for status in ("queued", "missed"):
        with world.store.write() as tx:
            rescue.miss_unclaimable_attempts(tx)
        assert statuses(world.run(run.id))["b"] == status
        world.advance(hours=1)
    assert world.story() == ["failed:step_failed"]


def test_expect_and_follow_ups_see_the_values_of_all_steps(world):
    gate = {"name": "gate", "needs": ["a"], "approval": True}
    add_workflow(world, step("a"), gate, expect={"rows": {"at_least": 5}})
    world.add("next", after="job")
    run = world.start()
    work(world, a={"rows": 4})
    world.admin.approvals.approve(ADMIN, run.id, "gate")
    assert world.story() == ["succeeded:unexpected_values"]
    claims = world.claim()
    with world.store.read() as tx:
        assert passed_to(tx, claims)[0].variables == {
            "PARENT_ROWS": "4",
            "JOB_PARENT_RUN_ID": str(run.id),
            "JOB_PARENT_DUE_AT": run.due_at.isoformat(),
        }


def test_damaged_steps_fail_the_run_and_start_nothing(world):
    add_workflow(world, *ETL)
    world.start()
    claims = world.claim()
    world.sql("UPDATE runs SET workflow = '{'")
    for claim in claims:
        end(world, claim)
    assert (world.claim(), world.story()) == ([], ["failed:unreadable_run"])


def test_the_output_of_an_unknown_step_is_refused(world):
    add_workflow(world, *GATED)
    with pytest.raises(NotFoundError):
        world.admin.runs.output(ADMIN, world.start().id, OutputQuery(step="nope"))


def test_a_failed_step_names_the_item_that_failed(world):
    add_workflow(world, step("load"), step("check", "load", for_each="load.tables"))
    run = world.start()
    end(world, *world.claim(), tables=["orders", "stock"])
    first, second = world.claim()
    world.finish(first)
    with world.store.write() as tx:
        ids, cause = (second.attempt_id, second.run_id), verbatim("It is empty.")
        outcome = Outcome(*ids, Status.FAILED, world.now, None, world.now)._replace(error=cause)
        record_results(tx, world.heartbeat.node.id, outcomes=[outcome])
    reason = world.run(run.id).reason.detail
    assert reason == "The step “check” failed. The item “stock” failed. It is empty."


def test_a_run_that_is_tied_to_a_node_waits_for_an_earlier_runs_approval(world):
    add_workflow(
        world, step("work"), {"name": "gate", "needs": "work", "approval": True}, cron="@start"
    )
    for _ in range(2):
        with world.store.write() as tx:
            plan_start_jobs(tx, world.heartbeat.node, "boot")
        world.advance(seconds=1)
    assert work(world) == [["work"]]
