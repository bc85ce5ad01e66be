from datetime import timedelta

from jobs.model.queries import JobQuery
from jobs.service.duties.check_jobs import JobChecker
from tests.support.world import ADMIN, START


def test_the_next_start_passes_over_blackouts(world):
    world.admin.calendars.put(ADMIN, "morning", {"weekly": [{"from": "06:00", "to": "12:00"}]})
    world.add("often", cron="* * * * * *", blackouts="morning")
    world.add("never", cron="30 10 * * *", blackouts="morning")
    world.add("plain", cron="0 11 * * *")
    listed = world.admin.jobs.page(ADMIN, JobQuery()).items
    starts = {job.name: job.next_start_at and f"{job.next_start_at:%H:%M}" for job in listed}
    assert starts == {"often": "12:00", "never": None, "plain": "11:00"}
    assert world.job("often").next_run_at == START + timedelta(seconds=1)
    coming = world.admin.overview.summary(ADMIN).coming
    assert [(job.name, job.next_run_at.hour) for job in coming] == [("plain", 11), ("often", 12)]


def test_many_blacked_out_jobs_do_not_hide_the_one_that_starts_first(world):
    world.admin.calendars.put(ADMIN, "today", {"dates": ["2027-01-13"]})
    job = {"script": "true", "cron": "* * * * *", "blackouts": "today"}
    world.admin.apply(ADMIN, {"jobs": [{"name": f"job-{n}", **job} for n in range(70)]})
    world.add("evening", cron="0 20 * * *")
    coming = world.admin.overview.summary(ADMIN).coming
    assert [job.next_run_at.day for job in coming] == [13] + [14] * 7


def test_a_job_knows_its_followers_and_they_say_whom_they_follow(world):
    world.add()
    assert world.add("b", after="job").schedule_description == "After “job” succeeds"
    both = world.add("a", every="1h", after_failure="job").schedule_description
    assert both.endswith("; After “job” fails")
    assert (world.job().followers, world.job("a").followers) == (["a", "b"], [])


def test_a_backfill_counts_its_queued_and_unqueued_times(world):
    assert world.add(cron="0 * * * *").backfill_left is None
    span = {"since": "2027-01-11 00:00", "until": "2027-01-12 00:30"}
    assert world.admin.backfills.start(ADMIN, "job", span).count == 25
    world.finish(world.claim()[0])
    assert world.job().backfill_left == 24
    world.admin.backfills.stop(ADMIN, "job")
    assert world.job().backfill_left is None


def test_a_search_reaches_the_end_of_a_script_also_of_a_job_from_an_older_release(world):
    def found():
        return len(world.admin.jobs.page(ADMIN, JobQuery(q="ÜBER/all")).items)

    world.add(script="".join(f"echo {n}\n" for n in range(300)) + "ls /über/alles")
    assert found() == 1
    world.sql("UPDATE jobs SET search_text = substr(search_text, 1, 500)")
    assert found() == 0
    JobChecker(world.store).step()
    assert found() == 1


def test_a_pause_is_one_span_whatever_is_changed_during_it(world):
    def pauses(since=None, until=None):
        found = world.admin.history.pauses(ADMIN, "job", since=since, until=until)
        return [(each.at, each.ended_at, each.reason and each.reason.detail) for each in found]

    world.add()
    world.admin.jobs.pause(ADMIN, "job", {})
    world.advance(minutes=1)
    world.admin.jobs.update(ADMIN, "job", {"script": "false"})
    world.admin.jobs.pause(ADMIN, "job", {"reason": "moving"})
    world.advance(minutes=1)
    world.admin.jobs.resume(ADMIN, "job")
    first = (START, world.now, "moving")
    world.advance(minutes=1)
    world.admin.jobs.pause(ADMIN, "job", {})
    second = (world.now, None, None)
    assert pauses() == [second, first]
    assert (pauses(since=world.now), pauses(until=world.now)) == ([second], [first])
