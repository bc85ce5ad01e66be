"""Which alerts reach the outbox. Nothing is sent here."""

import pytest
from sqlalchemy import event

from jobs.errors import ConflictError, InvalidInputError
from jobs.model.alerts import AlertQuery
from jobs.model.run import Status
from jobs.service.duties.check_lateness import LatenessChecker
from jobs.store.queue import output, rescue
from jobs.store.queue.record import AttemptStart, Outcome, record_results
from tests.support.world import ADMIN


def channel(world, name="ops", url="json://127.0.0.1/hook", **fields):
    return world.admin.channels.put(ADMIN, name, {"url": url, **fields})


def alerts(world):
    return world.admin.alerts.page(ADMIN, AlertQuery()).items[::-1]


def kinds(world):
    return [alert.kind for alert in alerts(world)]


def execute(world, *statuses, job="job", prints=b""):
    for status in statuses:
        world.start(job)
        [claim] = world.claim()
        with world.store.write() as tx:
            chunks = [output.Chunk(claim.attempt_id, len(prints), prints)] if prints else []
            output.append(tx, world.heartbeat.node.id, chunks, cap=1024)
        world.finish(claim, Status(status))


def look(world, **advance):
    world.advance(**advance)
    LatenessChecker(world.store, poll=world.settings.poll_interval).step()


def test_a_streak_is_told_once_at_its_threshold_and_once_when_it_ends(world):
    channel(world)
    world.add(alerts={"to": "ops", "after_failures": 2})
    execute(world, "failed", "succeeded", "failed")
    assert kinds(world) == []
    execute(world, "timed_out", "lost", "failed", "succeeded", "succeeded")
    assert [alert.headline.detail for alert in alerts(world)] == [
        "“job” has failed 2 times in a row.",
        "“job” has recovered.",
    ]


def test_a_failure_counts_once_its_retries_are_spent(world):
    channel(world)
    world.add(alerts={"to": ["ops"]}, retry={"attempts": 2, "delay": 0})
    execute(world, "failed")
    assert kinds(world) == []
    world.finish(world.claim()[0], Status.FAILED)
    assert kinds(world) == ["failing"]


def test_default_channels_hear_of_the_jobs_that_name_none(world):
    channel(world, "all", default=True)
    channel(world, "ops")
    for name, wishes in {"plain": None, "own": {"to": ["ops"]}, "mute": {"to": []}}.items():
        world.add(name, alerts=wishes)
        execute(world, "failed", "succeeded", job=name)
    assert [(alert.job, alert.channel) for alert in alerts(world)] == [
        *[("plain", "all")] * 2,
        *[("own", "ops")] * 2,
    ]


def test_skips_behind_a_hung_run_are_told_once(world):
    channel(world, default=True)
    world.add(cron="* * * * *")
    world.plan(minutes=1)
    [hung] = world.claim()
    told = []
    for _ in range(5):
        world.plan(minutes=1)
        told.append(len(alerts(world)))
    world.finish(hung)
    assert (told, kinds(world)) == ([0, 0, 1, 1, 1], ["blocked", "recovered"])


def test_missed_runs_and_a_dead_node_are_told(world):
    channel(world)
    world.add(cron="0 * * * *", catch_up="none", alerts={"to": ["ops"]})
    world.plan(hours=5, minutes=5)
    with world.store.write() as tx:
        rescue.give_up_nodes(tx, silent_since=tx.now)
    assert kinds(world) == ["missed", "node_lost"]


def test_no_success_counts_from_the_last_one_and_not_during_a_pause(world):
    channel(world)
    world.add(alerts={"to": ["ops"], "no_success_for": "26h"})
    look(world, hours=25)
    execute(world, "succeeded")
    look(world, hours=25)
    world.admin.jobs.pause(ADMIN, "job", {})
    look(world, days=9)
    world.admin.jobs.resume(ADMIN, "job")
    look(world, hours=25)
    world.admin.jobs.update(ADMIN, "job", {"description": "An edit does not restart the count."})
    assert kinds(world) == []
    look(world, hours=1)
    look(world, days=9)
    execute(world, "succeeded")
    assert kinds(world) == ["overdue", "recovered"]


def test_a_long_run_is_told_once_whether_or_not_it_was_seen_running(world):
    channel(world)
    world.add(alerts={"to": ["ops"], "longer_than": "1h"})
    for seen_running in (True, False):
        run, started_at = world.start(), world.now
        [claim] = world.claim()
        with world.store.write() as tx:
            start = AttemptStart(claim.attempt_id, run.id, started_at)
            record_results(tx, world.heartbeat.node.id, starts=[start])
        look(world, minutes=59)
        assert run.id not in [alert.run_id for alert in alerts(world)]
        world.advance(minutes=2)
        if seen_running:
            look(world)
            look(world)
            assert kinds(world) == ["slow"]
        with world.store.write() as tx:
            outcome = Outcome(claim.attempt_id, run.id, Status.SUCCEEDED, world.now)
            record_results(tx, world.heartbeat.node.id, outcomes=[outcome])
    assert kinds(world) == ["slow", "slow"]


def test_trouble_that_outlasts_a_snooze_is_told_after_it(world):
    channel(world)
    world.add(alerts={"to": ["ops"], "no_success_for": "1h"})
    assert world.admin.alerts.snooze(ADMIN, "job", {"duration": "1d"}).snoozed_until
    execute(world, "failed")
    look(world, hours=2)
    assert kinds(world) == []
    assert world.admin.alerts.unsnooze(ADMIN, "job").snoozed_until is None
    look(world)
    execute(world, "failed")
    assert kinds(world) == ["overdue", "failing"]


def test_output_is_mailed_only_where_mail_is_set_up(world):
    channel(world, "all", default=True)
    job = world.add(alerts={"mail_to": "ada@example.com", "on_output": True})
    assert [warning.code for warning in job.warnings] == ["channel_not_found"]
    execute(world, "succeeded", prints=b"hello")
    channel(world, "mail", "mailto://127.0.0.1?from=cron@example.com")
    execute(world, "succeeded")
    assert alerts(world) == []
    execute(world, "succeeded", "succeeded", prints=b"hello")
    assert [(alert.kind, alert.channel) for alert in alerts(world)] == [("output", "mail")] * 2


def test_only_a_served_file_may_name_a_missing_channel(world):
    request = {"jobs": [{"name": "job", "script": "true", "alerts": {"to": ["later"]}}]}
    with pytest.raises(InvalidInputError, match=r"jobs.0.alerts.to: There is no channel “later”"):
        world.admin.apply(ADMIN, request)
    world.admin.apply(ADMIN, request, served=["jobs.yaml"])
    world.admin.jobs.pause(ADMIN, "job", {})
    execute(world, "failed")
    assert channel(world, "later").pending == 1
    with pytest.raises(ConflictError, match="“job” still names “later”"):
        world.admin.channels.delete(ADMIN, "later")


@pytest.mark.parametrize(
    ("name", "data", "field"),
    [
        ("ops", {}, "url"),
        ("ops", {"url": "nothing://hunter2@example.com"}, "url"),
        ("mail", {"url": "json://hunter2@127.0.0.1"}, "url"),
        ("ops", {"url": "json://127.0.0.1", "language": "tlh"}, "language"),
        ("ops", {"url": "json://127.0.0.1", "timezone": "Mars"}, "timezone"),
    ],
)
def test_a_bad_channel_is_refused_without_quoting_its_url(world, name, data, field):
    with pytest.raises(InvalidInputError) as refusal:
        world.admin.channels.put(ADMIN, name, data)
    assert [problem.field for problem in refusal.value.problems] == [field]
    assert "hunter2" not in str(refusal.value)


def test_a_batch_of_results_costs_two_statements_however_large(world):
    channel(world, default=True)
    for number in range(30):
        world.start(world.add(f"job-{number}").id)
    outcomes = [Outcome(*claim[:2], Status.SUCCEEDED, world.now) for claim in world.claim()]
    statements = []
    with world.store.write() as tx:
        record_results(tx, world.heartbeat.node.id, outcomes=outcomes)
        event.listen(tx.connection, "before_execute", lambda *call: statements.append(str(call[1])))
    assert len([text for text in statements if "pg_notify" not in text]) == 2
