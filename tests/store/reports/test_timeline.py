from datetime import timedelta

from jobs.model.run import Status
from jobs.store.queue.record import Outcome, record_results
from jobs.web.console.timeline import TimeAxis
from tests.support.world import ADMIN, START


def spans(world, job):
    """Each span's status, with its start and end in seconds from START."""
    past = world.admin.overview.past(ADMIN, [job.id], since=world.now - timedelta(hours=1))
    return [
        (each.status, (each.start - START).total_seconds(), (each.end - START).total_seconds())
        for each in sorted(past.stretches, key=lambda each: each.start)
    ]


def fail_after_two_seconds(world):
    (claim,) = world.claim()
    started_at = world.now
    world.advance(seconds=2)
    outcome = Outcome(*claim[:2], Status.FAILED, world.now, started_at=started_at)
    with world.store.write() as tx:
        record_results(tx, world.heartbeat.node.id, outcomes=[outcome])


def test_neither_a_rerun_nor_a_retry_is_joined_to_what_came_before(world):
    rerun = world.add("rerun")
    first = world.start("rerun")
    fail_after_two_seconds(world)
    world.advance(seconds=358)
    world.admin.runs.rerun(ADMIN, first.id)
    assert spans(world, rerun) == [("failed", 0, 2), ("queued", 360, 360)]
    fail_after_two_seconds(world)
    assert spans(world, rerun) == [("failed", 0, 2), ("failed", 360, 362)]

    retried = world.add(retry={"attempts": 2, "delay": "5m"})
    world.start()
    fail_after_two_seconds(world)
    world.advance(seconds=36)
    assert spans(world, retried) == [("failed", 362, 364), ("queued", 400, 400)]
    world.advance(seconds=400)
    fail_after_two_seconds(world)
    assert spans(world, retried) == [("failed", 362, 364), ("failed", 800, 802)]


def test_a_missed_stretch_is_drawn_over_its_span(world):
    job = world.add(cron="* * * * *", catch_up="none")
    world.plan(minutes=40)
    (missed,) = (span for span in spans(world, job) if span[0] == "missed")
    assert missed[1] == 30
    assert missed[2] >= 37 * 60
    axis = TimeAxis(world.now, 1)
    past = world.admin.overview.past(ADMIN, [job.id], since=axis.since)
    future = world.admin.overview.future(ADMIN, [job.id], until=axis.until)
    marks = axis.job_marks(past.stretches, future.by_job[job.id])
    assert [30 < mark.width < 34 for mark in marks if mark.status == "missed"] == [True]


def test_the_future_counts_all_jobs_and_names_those_of_a_crowded_minute(world):
    world.admin.calendars.put(ADMIN, "late", {"weekly": [{"from": "10:45", "to": "12:00"}]})
    a, b = world.add("a", cron="*/30 * * * *", blackouts="late"), world.add("b", cron="30 * * * *")
    idle = world.add("idle")
    world.add("c", cron="50 * * * *")
    future = world.admin.overview.future(
        ADMIN, [a.id, b.id, idle.id], until=START + timedelta(hours=1)
    )
    assert [(each.minute.minute, each.count) for each in future.of_all.minutes] == [
        (30, 2),
        (50, 1),
    ]
    assert [future.by_job[job.id].total for job in (a, b, idle)] == [1, 1, 0]
    (crowd,) = future.crowds.values()
    assert (crowd.total, {item.job for item in crowd.items}) == (2, {"a", "b"})
