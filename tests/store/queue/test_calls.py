"""Calls, from the request to their runs."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from jobs.errors import ConflictError, InvalidInputError, NotFoundError
from jobs.model.attention import AttentionQuery
from jobs.model.queries import CallQuery, OutputQuery, RunQuery, WhyQuery
from jobs.model.run import Status
from jobs.service.duties.queue_calls import CallQueuer
from jobs.store.queue.rescue import miss_unclaimable_attempts
from tests.support.marks import on_postgres
from tests.support.workflows import add_workflow, step
from tests.support.world import ADMIN

FUNCTION = {"script_type": "callable", "script": "builtins:print", "takes_arguments": True}


def schedule(world, job="job", **fields):
    return world.admin.calls.schedule(ADMIN, job, fields)


def schedule_many(world, count, **fields):
    schedule(world, calls=[{"key": f"k{n}", **fields} for n in range(count)])


def waiting(world, **query):
    return [call.key for call in world.admin.calls.page(ADMIN, "job", CallQuery(**query)).items]


def queue(world, **advance):
    world.advance(**advance)
    return CallQueuer(world.store, lambda: None, poll=timedelta(seconds=1)).step()


def why(world, key=None):
    return world.admin.why(ADMIN, "job", WhyQuery(call=key)).code


def test_a_call_becomes_one_run_when_it_is_due(world):
    world.add(**FUNCTION, params={"A": "default", "B": "default"})
    call = schedule(world, delay="2h", key="order/7", kwargs={"end": "é\0"}, params={"A": "own"})
    assert (why(world), why(world, "order/7")) == ("why_next_call", "call_waits")
    assert queue(world, hours=2, seconds=-0.25) == 0.25
    assert (world.runs(), world.job().waiting_calls) == ([], 1)
    queue(world, seconds=0.25)
    queue(world, hours=1)
    (run,) = world.runs()
    assert (run.trigger, run.due_at, run.call.key) == ("call", call.due_at, "order/7")
    assert run.params == {"A": "own", "B": "default"}
    assert world.run(run.id).call.kwargs == {"end": "é\0"}
    assert (waiting(world), world.job().version) == ([], 1)
    assert (why(world, "order/7"), why(world, "other")) == ("why_queued", "why_no_call")


def test_a_key_keeps_its_call_unless_it_is_replaced(world):
    world.add()
    first = schedule(world, key="k", delay="1h")
    kept = schedule(world, key="k", delay="2h")
    assert (first.created, kept.created, kept.due_at) == (True, False, first.due_at)
    batch = [{"key": "k", "delay": "3h", "replace": True}, {"key": "n"}, {"key": "n"}, {"key": "k"}]
    answers = schedule(world, calls=batch).calls
    assert [(each.created, each.replaced) for each in answers] == [
        (True, True),
        (True, False),
        (False, False),
        (False, False),
    ]
    assert answers[3].due_at == world.now + timedelta(hours=3)
    assert waiting(world) == ["n", "k"]


@pytest.mark.parametrize(
    ("bad", "field", "code"),
    [
        ({"at": "2027-02-01", "delay": 0}, "delay", "two_ends"),
        ({"args": [1]}, "args", "takes_no_arguments"),
        ({"params": {"PATH": "/tmp"}}, "params.PATH", "unknown_param"),
        ({"kwargs": {"text": "x" * 300_000}}, "kwargs", "too_many_bytes"),
        ({"args": [float("nan")]}, "args", "not_json"),
        ({"key": ".."}, "key", "dots_as_name"),
    ],
)
def test_one_bad_call_saves_none_of_its_batch(world, bad, field, code):
    world.add()
    with pytest.raises(InvalidInputError) as refusal:
        schedule(world, calls=[{}, bad])
    assert [(each.field, each.message.code) for each in refusal.value.problems] == [
        (f"calls.1.{field}", code)
    ]
    assert waiting(world) == []


def test_calls_are_paged_by_due_time_and_found_by_key_or_argument(world):
    world.add(**FUNCTION, timezone="Asia/Tokyo")
    schedule_many(world, 12, delay="1h")
    early = schedule(world, key="early", at="2027-01-13 19:30", kwargs={"to": "Zoë@example.com"})
    assert early.due_at == world.now + timedelta(minutes=29, seconds=30)
    first = world.admin.calls.page(ADMIN, "job", CallQuery(limit=3))
    assert [call.key for call in first.items] == ["early", "k0", "k1"]
    assert waiting(world, limit=2, cursor=first.next_cursor) == ["k2", "k3"]
    assert [waiting(world, q=text) for text in ("k1", "K1", "zoë@", 'to="Zoë', "%")] == [
        ["k1"],
        ["k1", "k10", "k11"],
        ["early"],
        ["early"],
        [],
    ]


@pytest.mark.parametrize("overlap", ["skip", "queue", "replace"])
def test_calls_wait_out_an_overlap_in_their_order(world, overlap):
    world.add(overlap=overlap)
    world.start()
    schedule_many(world, 5)
    for _ in range(6):
        queue(world)
        (only,) = world.claim()
        world.finish(only)
    assert world.story() == ["succeeded"] * 6
    assert [run.call.key for run in world.runs()[1:]] == ["k0", "k1", "k2", "k3", "k4"]


def test_a_due_time_replaces_no_call_and_is_not_crowded_out_by_calls(world):
    world.add(overlap="replace")
    schedule(world)
    queue(world)
    world.start()
    assert world.story() == ["queued:about_to_start", "queued:waiting_for_run"]
    world.admin.jobs.update(ADMIN, "job", {"overlap": "allow"})
    schedule_many(world, 300)
    queue(world)
    assert world.start().status == "queued"


def test_the_queue_is_topped_up_once_half_of_it_has_gone(world):
    world.add(overlap="allow")
    schedule_many(world, 450)
    woken = []
    duty = CallQueuer(world.store, lambda: woken.append(1), poll=timedelta(seconds=1))
    duty.step()
    *most, last = world.claim(100)
    for claim in most:
        world.finish(claim)
    duty.step()
    assert (world.job().waiting_calls, woken) == (250, [])
    world.finish(last)
    assert woken
    duty.step()
    assert world.job().waiting_calls == 150


@pytest.mark.parametrize("steps", [[], [step("only")]])
def test_calls_wait_out_a_pause_even_if_they_are_queued_already(world, steps):
    add_workflow(world, *steps) if steps else world.add()
    schedule_many(world, 3)
    queue(world)
    world.admin.jobs.pause(ADMIN, "job", {})
    assert queue(world, days=40) == 1
    assert (world.claim(), why(world, "k2")) == ([], "why_call_held")
    assert world.story() == ["queued:waiting_for_resume"] * 2
    world.admin.jobs.resume(ADMIN, "job")
    assert len(world.claim()) == 1


def test_a_call_waits_for_a_node_however_long(world):
    world.add(target="nowhere")
    schedule(world)
    queue(world)
    world.advance(days=40)
    with world.store.write() as tx:
        miss_unclaimable_attempts(tx)
    assert world.story() == ["queued:waiting_for_node"]


def test_a_call_can_be_cancelled_until_a_node_takes_it(world):
    world.add()
    schedule_many(world, 6)
    queue(world)
    world.claim()
    for key in ("k1", "k2"):
        world.admin.calls.cancel(ADMIN, "job", key)
    for key in ("k0", "k1", "k2", "\0"):
        with pytest.raises(NotFoundError):
            world.admin.calls.cancel(ADMIN, "job", key)
    assert world.story() == ["queued:starting", "stopped:stopped"]
    queue(world)
    assert world.admin.calls.cancel_all(ADMIN, "job") == 3
    assert (waiting(world), world.job().active_runs) == ([], 1)


def test_a_job_with_calls_is_not_removed(world):
    jobs = [{"name": "job", "script": "true"}]

    def sync(jobs):
        return world.admin.apply(ADMIN, {"jobs": jobs, "source": "shop", "sync": True}).changes

    sync(jobs)
    schedule(world, key="k", delay="1h")
    with pytest.raises(ConflictError, match="Calls are waiting"):
        world.admin.jobs.delete(ADMIN, "job")
    assert [each.code for each in sync([])[0].warnings] == ["kept_for_calls"]
    assert (sync([]), world.job().enabled, waiting(world)) == ([], False, ["k"])
    sync(jobs)
    assert world.job().enabled
    world.admin.calls.cancel(ADMIN, "job", "k")
    assert [each.action for each in sync([])] == ["remove"]


def test_stranded_calls_need_attention_until_a_late_renamed_from_takes_them_over(world):
    def sync(**job):
        world.admin.apply(ADMIN, {"jobs": [{"script": "true", **job}], "source": "s", "sync": True})
        return world.admin.overview.attention(ADMIN, AttentionQuery()).severity

    sync(name="old")
    schedule(world, "old", key="k", delay="1h")
    assert sync(name="job") == "problem"
    assert (sync(name="job", renamed_from="old"), waiting(world)) == ("ok", ["k"])
    with pytest.raises(NotFoundError):
        world.job("old")


def test_a_key_leads_to_its_run_and_then_to_the_rerun(world):
    world.add()
    schedule(world, key="order-8")
    queue(world)
    world.finish(*world.claim(), Status.FAILED)
    assert [run.id for run in world.admin.runs.page(ADMIN, RunQuery(q="order-8")).items] == [1]
    world.admin.runs.rerun(ADMIN, 1)
    world.finish(*world.claim())
    assert why(world, "order-8") == "why_succeeded"


def test_a_script_gets_the_calls_arguments_also_in_a_rerun(world, stepped_node):
    world.add(**FUNCTION, args=["own"], kwargs={"sep": "-", "end": "."})
    schedule(world, args=["a", "b"], kwargs={"end": "!"})
    queue(world)
    node = stepped_node()
    node.work_off()
    world.admin.runs.rerun(ADMIN, 1)
    node.work_off()
    assert [output_of(world, run_id) for run_id in (1, 2)] == ["a-b!"] * 2


def test_a_call_that_cannot_be_made_as_it_was_meant_fails_with_the_reason(world, stepped_node):
    world.add(**FUNCTION, overlap="allow")
    schedule_many(world, 3, args=[1])
    world.sql("UPDATE job_calls SET inputs = '{oops' WHERE key = 'k0'")
    world.sql("UPDATE job_calls SET inputs = NULL WHERE key = 'k2'")
    world.admin.jobs.update(ADMIN, "job", {"takes_arguments": False})
    queue(world)
    stepped_node().work_off()
    assert world.story() == ["failed:unreadable_run", "failed:takes_no_arguments", "succeeded"]


@on_postgres
def test_rivals_for_the_same_keys_leave_each_call_one_run(world):
    world.add(overlap="allow")
    keys = [f"k{n}" for n in range(150)]

    def add_all(order):
        calls = [{"key": key, "delay": "1m"} for key in keys[::order]]
        return sum(call.created for call in schedule(world, calls=calls).calls)

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(add_all, [1, -1, 1, -1])) == len(keys)
        world.advance(minutes=1)
        list(threads.map(lambda _: queue(world), range(4)))
    assert sorted(run.call.key for run in world.runs()) == sorted(keys)


def output_of(world, run_id):
    return world.admin.runs.output(ADMIN, run_id, OutputQuery()).read().decode()
