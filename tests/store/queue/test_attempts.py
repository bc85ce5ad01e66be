"""Claims, results, retries and stops."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from jobs.errors import ConflictError
from jobs.i18n import reading_in
from jobs.messages import verbatim
from jobs.model.base import Notice
from jobs.model.run import Status
from jobs.rules import reasons
from jobs.rules.events import RunEnded
from jobs.store.queue import output, rescue
from jobs.store.queue.claim import put_back_unknown_attempts
from jobs.store.queue.output import Chunk
from jobs.store.queue.record import AttemptStart, Outcome, record_results
from tests.support.marks import on_postgres
from tests.support.waiting import wait_for
from tests.support.world import ADMIN


def test_claims_go_by_due_time_and_then_sort_order(world):
    for name, order in [("early", 9), ("second", 2), ("first", 1)]:
        world.add(name, sort_order=order)
    world.start("early")
    world.advance(seconds=1)
    world.start("second")
    world.start("first")
    assert [world.run(claim.run_id).job for claim in world.claim(slots=2)] == ["early", "first"]


def test_nodes_that_race_never_share_an_attempt(world):
    world.add(tasks=60)
    world.start()
    nodes = [world.join(f"node-{number}") for number in range(4)]
    with ThreadPoolExecutor(4) as threads:
        batches = list(threads.map(lambda node: world.claim(20, on=node), nodes))
    tasks = [claim.task for batch in (*batches, world.claim(60)) for claim in batch]
    assert sorted(tasks) == list(range(60))


def test_a_claim_that_its_node_does_not_know_is_released(world):
    world.add(tasks=2)
    world.start()
    known, unconfirmed = world.claim()
    with world.store.write() as tx:
        put_back_unknown_attempts(tx, world.heartbeat.node.id, {known.attempt_id})
    assert world.claim() == [unconfirmed]


@pytest.mark.parametrize("failure", [Status.FAILED, Status.TIMED_OUT, Status.LOST])
def test_retries_back_off_until_they_are_spent(world, failure):
    world.add(retry={"attempts": 3})
    run = world.start()
    for wait in (10, 20):
        world.finish(*world.claim(), failure)
        assert world.story() == ["queued:waiting_to_retry"]
        world.advance(seconds=wait - 0.001)
        assert world.claim() == []
        world.advance(seconds=wait * 0.11)
    world.finish(*world.claim(), failure)
    assert [(each.number, each.status) for each in world.run(run.id).attempts] == [
        (1, failure),
        (2, failure),
        (3, failure),
    ]
    assert world.story() == [failure]


def test_a_result_that_is_recorded_twice_makes_one_retry(world):
    world.add(retry={"attempts": 5})
    run = world.start()
    (claim,) = world.claim()
    world.finish(claim, Status.FAILED)
    world.finish(claim, Status.FAILED)
    assert len(world.run(run.id).attempts) == 2


@pytest.mark.parametrize(
    ("first", "story"), [("rescue", "lost:node_lost"), ("result", "succeeded")]
)
def test_a_result_counts_only_while_its_claim_holds(world, first, story):
    world.add()
    world.start()
    (claim,) = world.claim()

    def rescue_it():
        with world.store.write() as tx:
            rescue.give_up_all_nodes(tx)
            rescue.lose_orphaned_attempts(tx)

    steps = [rescue_it, lambda: world.finish(claim)]
    for step in steps if first == "rescue" else reversed(steps):
        step()
    assert world.story() == [story]


@pytest.mark.parametrize("outcome", [Status.SUCCEEDED, Status.FAILED])
def test_a_stop_outweighs_the_exit_code_and_cancels_retries(world, outcome):
    world.add(retry={"attempts": 3})
    run = world.start()
    (claim,) = world.claim()
    world.admin.runs.stop(ADMIN, run.id)
    world.finish(claim, outcome)
    assert [attempt.status for attempt in world.run(run.id).attempts] == ["stopped"]
    assert world.run(run.id).reason.detail == "Stopped by root."


def test_a_stop_ends_the_wait_for_a_retry(world):
    world.add(retry={"attempts": 3})
    run = world.start()
    world.finish(*world.claim(), Status.FAILED)
    stopped = world.admin.runs.stop(ADMIN, run.id)
    assert (stopped.status, len(stopped.attempts)) == ("stopped", 1)
    world.advance(hours=1)
    assert world.claim() == []


def test_an_active_job_cannot_be_deleted_and_its_history_outlives_it(world):
    world.add()
    world.start()
    with pytest.raises(ConflictError):
        world.admin.jobs.delete(ADMIN, "job")
    world.finish(*world.claim())
    world.admin.jobs.delete(ADMIN, "job")
    assert world.story() == ["succeeded"]


def test_a_stored_reason_is_put_into_words_when_read(world):
    world.add()
    run = world.start()
    world.finish(*world.claim(), Status.LOST, reasons.node_lost("web-1"))
    details = set()
    for language in ("en", "de", "ja"):
        with reading_in(language):
            details.add(world.run(run.id).attempts[0].error.detail)
    assert len(details) == 3
    assert all("web-1" in detail for detail in details)


def test_output_past_the_cap_keeps_its_head_and_tail(world):
    world.add()
    world.start()
    (claim,) = world.claim()
    for end, data in [(4, b"0123"), (7, b"456"), (11, b"789a"), (11, b"789a"), (13, b"bc")]:
        with world.store.write() as tx:
            output.append(tx, world.heartbeat.node.id, [Chunk(claim.attempt_id, end, data)], cap=8)
            output.append(tx, "another node", [Chunk(claim.attempt_id, 99, b"stale")], cap=8)
    with world.store.read() as tx:
        kept = [(chunk.end_offset, chunk.data) for chunk in output.read(tx, claim.attempt_id)]
    assert kept == [(4, b"0123"), (11, b"9a"), (13, b"bc")]


def test_a_node_releases_no_claim_but_its_own(world):
    world.add(tasks=2)
    world.start()
    (ours,), _ = world.claim(1), world.claim(1, on=world.join("two"))
    with world.store.write() as tx:
        put_back_unknown_attempts(tx, world.heartbeat.node.id, set())
    assert world.claim() == [ours]


def test_the_short_cut_for_an_only_attempt_agrees_with_the_full_rules(world):
    for name, tasks in [("only", 1), ("pair", 2)]:
        world.add(name, tasks=tasks)
        world.start(name)
    taken, node, started_at = world.claim(), world.heartbeat.node.id, world.now
    events = []
    world.store.subscribe(events.append)

    def states():
        runs = (world.runs(name)[0] for name in ("only", "pair"))
        return {(run.status, run.started_at, run.finished_at, run.reason) for run in runs}

    with world.store.write() as tx:
        record_results(tx, node, starts=[AttemptStart(*claim[:2], started_at) for claim in taken])
    assert states() == {("running", started_at, None, None)}

    world.advance(seconds=5)
    ends = [Outcome(*claim[:2], Status.SUCCEEDED, world.now, verbatim("note")) for claim in taken]
    for _ in range(2):
        with world.store.write() as tx:
            record_results(tx, node, outcomes=ends)
    assert states() == {("succeeded", started_at, world.now, Notice.of(verbatim("note")))}
    only, pair = (event for event in events if isinstance(event, RunEnded))
    assert only[3:] == pair[3:]


def test_a_result_from_a_node_that_does_not_hold_the_attempt_is_refused(world):
    """The attempt is still active here, so only the check of its holder can refuse the result."""
    world.add()
    run, other = world.start(), world.join("other")
    (claim,) = world.claim()
    with world.store.write() as tx:
        put_back_unknown_attempts(tx, world.heartbeat.node.id, known=())
    assert world.claim(on=other) == [claim]
    world.begin(claim)
    world.finish(claim, Status.FAILED)
    assert world.story() == ["queued:starting"]
    world.finish(claim, on=other)
    assert [(each.node, each.status) for each in world.run(run.id).attempts] == [
        ("other", "succeeded")
    ]


@on_postgres
def test_two_nodes_that_end_the_last_two_tasks_at_once_end_the_run(world):
    """The second must wait before it changes its task, or a stop could deadlock with it."""
    world.add(tasks=2)
    run, other = world.start(), world.join("other")
    (first,), (second,) = world.claim(1), world.claim(1, on=other)
    waits = text(
        "SELECT count(*) FROM pg_locks WHERE NOT granted AND :pid = ANY(pg_blocking_pids(pid))"
    )
    with ThreadPoolExecutor() as threads, world.store.write() as tx:
        outcome = Outcome(first.attempt_id, run.id, Status.SUCCEEDED, world.now, None, world.now)
        record_results(tx, world.heartbeat.node.id, outcomes=[outcome])
        pid = tx.execute(text("SELECT pg_backend_pid()")).scalar()
        racing = threads.submit(world.finish, second, on=other)
        wait_for(lambda: racing.done() or tx.execute(waits, {"pid": pid}).scalar())
        assert not racing.done()
        tx.execute(
            text("SELECT FROM attempts WHERE id = :id FOR UPDATE NOWAIT"), {"id": second.attempt_id}
        )
    racing.result()
    assert world.story() == ["succeeded"]
