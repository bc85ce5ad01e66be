"""Values, what is expected of them, and state."""

import pytest

from jobs.admin.metrics import Metrics
from jobs.errors import ConflictError, InvalidInputError
from jobs.model.attention import AttentionQuery
from jobs.model.queries import WhyQuery
from jobs.model.run import Status
from jobs.store.catalog.versions import read_definition
from jobs.store.queue.record import Outcome, record_results
from jobs.store.queue.reported import AttemptReport
from tests.support.marks import on_sqlite
from tests.support.world import ADMIN


def end(world, claim, values=None, state=None, status=Status.SUCCEEDED, node_id=None):
    ids = claim.attempt_id, claim.run_id
    with world.store.write() as tx:
        record_results(
            tx,
            node_id or world.heartbeat.node.id,
            outcomes=[Outcome(*ids, status, world.now, None, world.now)],
            reports=[AttemptReport(*ids, None, values or {}, state or {})],
            expectations={claim.run_id: read_definition(claim.definition).expect},
        )
    return world.run(claim.run_id)


def run_with(world, values, job="job", **options):
    world.start(job)
    return end(world, *world.claim(), values, **options)


def concerns(world):
    return [each.kind for each in world.admin.overview.attention(ADMIN, AttentionQuery()).concerns]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"pages": 99.5}, "pages is 99.5, and should be at least 100."),
        ({"pages": 9001}, "pages is 9001, and should be at most 9000."),
        ({"pages": "200"}, "No number was reported for pages."),
        ({}, "No number was reported for pages."),
    ],
)
def test_a_miss_raises_one_alert_and_a_good_run_a_recovery(world, values, words):
    world.add_channel()
    world.add(expect={"pages": {"at_least": 100, "at_most": 9000}})
    for _ in range(2):
        run = run_with(world, values)
        assert (run.status, run.reason.code) == ("succeeded", "unexpected_values")
    assert concerns(world) == ["unexpected"]
    assert run.reason.detail.endswith(words)

    assert run_with(world, {"pages": 100}).reason is None
    told = [alert.headline.code for alert in world.alerts()]
    assert (told, concerns(world)) == (["alert_unexpected", "alert_recovered"], [])


def test_why_explains_a_miss(world):
    world.add(cron="* * * * *", expect={"pages": {}})
    world.plan(seconds=30)
    run = end(world, *world.claim())
    answer = world.admin.why(ADMIN, "job", WhyQuery(at=run.due_at))
    assert answer.detail.endswith("No number was reported for pages.")


def test_a_miss_is_no_recovery_and_hides_no_later_failure(world):
    world.add_channel()
    world.add(expect={"pages": {}})
    for status in (Status.FAILED, Status.SUCCEEDED, Status.FAILED):
        run_with(world, {}, status=status)
    told = [alert.headline.code for alert in world.alerts()]
    assert told == ["alert_failed", "alert_unexpected", "alert_failed"]


def test_a_drop_is_measured_from_the_median_of_successes(world):
    world.add(expect={"pages": {"drop": "50%"}})
    run_with(world, {"pages": 1}, status=Status.FAILED)
    # The third is no miss, since two successes give no median.
    assert not any(run_with(world, {"pages": n}).reason for n in (3000, 9000, 5, 1500))
    miss = run_with(world, {"pages": 1124}).reason
    assert miss.detail.endswith("pages is 1124, which is more than 50% below the usual 2250.")


def test_a_retry_gets_the_state_but_not_the_values(world):
    world.add(retry={"attempts": 2, "delay": 1})
    world.admin.state.put(ADMIN, "job", {"values": {"KEPT": "1", "GONE": "2"}})
    run_with(world, {"first": 1}, state={"CURSOR": "p2", "GONE": None}, status=Status.FAILED)
    world.advance(minutes=1)
    (retry,) = world.claim()
    assert retry.state == {"KEPT": "1", "CURSOR": "p2"}
    run = end(world, retry, {"second": 2})
    assert (run.values, run.attempts[0].values) == ({"second": 2}, {"first": 1})
    assert world.job().version == 1


def test_a_report_counts_only_under_the_claim(world):
    world.add()
    world.start()
    (claim,) = world.claim()
    assert end(world, claim, {"n": 1}, {"A": "1"}, node_id="another").values == {}
    end(world, claim, {"n": 2})
    assert end(world, claim, {"n": 3}, {"A": "3"}).values == {"n": 2}
    assert world.admin.state.get(ADMIN, "job").values == {}


def test_state_is_not_overwritten_unseen_and_goes_with_its_job(world):
    job = world.add()
    seen = world.admin.state.get(ADMIN, "job").version
    run_with(world, {}, state={"CURSOR": "p2"})
    with pytest.raises(ConflictError):
        world.admin.state.put(ADMIN, "job", {"values": {"A": "1"}, "expected_version": seen})
    world.admin.jobs.delete(ADMIN, "job")
    world.admin.apply(ADMIN, {"jobs": [{"id": job.id, "name": "job", "script": "true"}]})
    assert world.admin.state.get(ADMIN, job.id).values == {}


def test_prometheus_gets_the_latest_numbers_up_to_the_cap(world):
    world.add()
    run_with(world, {"pages": 1})
    run_with(world, {"pages": 2, "text": "a", "flag": True, "huge": 10**400, "b": 3, "c": 4})
    run_with(world, {}, status=Status.FAILED)
    lines = Metrics(world.store, most_jobs=2).exposition(ADMIN).decode().splitlines()
    assert [line for line in lines if line.startswith("jobclock_job_value")] == [
        "jobclock_job_values_capped 1.0",
        'jobclock_job_value{job_name="job",name="pages"} 2.0',
        'jobclock_job_value{job_name="job",name="b"} 3.0',
    ]


@on_sqlite
@pytest.mark.parametrize(
    ("fields", "code"),
    [
        *(({"memory_limit": size}, "bad_size") for size in (200, "200", "1,5GB", "2 GB x", "lots")),
        *(({"expect": {"n": {"drop": drop}}}, "bad_percentage") for drop in (0.5, 50, "100%")),
        ({"expect": {"n": {"at_least": 2, "at_most": 1}}}, "bounds_reversed"),
    ],
)
def test_limits_that_cannot_be_meant_are_refused(world, fields, code):
    with pytest.raises(InvalidInputError) as refusal:
        world.add(**fields)
    assert [each.message.code for each in refusal.value.problems] == [code]


@on_sqlite
@pytest.mark.parametrize(
    "values", [{"JOB_NAME": "x"}, {"a b": "x"}, dict.fromkeys("AB", "x" * 40_000)]
)
def test_state_that_a_script_could_not_save_is_refused(world, values):
    world.add()
    with pytest.raises(InvalidInputError):
        world.admin.state.put(ADMIN, "job", {"values": values})


def test_a_stopped_run_does_not_end_the_concern_about_a_miss(world):
    world.add(expect={"pages": {"at_least": 100}})
    run_with(world, {"pages": 1})
    assert world.job().unexpected
    world.admin.runs.stop(ADMIN, world.start().id)
    assert concerns(world) == ["unexpected"]
    run_with(world, {"pages": 100})
    assert (concerns(world), world.job().unexpected) == ([], False)
