"""The work for one due time, or for one look at all jobs, must not grow with the history."""

from sqlalchemy import event, text

from jobs.model.access import EVERYTHING
from jobs.model.attention import AttentionQuery
from jobs.model.run import Status
from jobs.store.catalog import jobs
from jobs.store.queue import prune
from jobs.store.queue.claim import Queue, next_retry_time
from jobs.store.queue.record import Outcome, record_results
from tests.support.marks import on_postgres, on_sqlite
from tests.support.world import ADMIN

HISTORY = """
    WITH past AS (
        INSERT INTO runs (job_id, job_name, job_version, trigger, due_at, status, finished_at)
        SELECT :job, 'job', 1, 'schedule', to_timestamp(n), 'succeeded', to_timestamp(n)
        FROM generate_series(1, 20000) AS n RETURNING *
    )
    INSERT INTO attempts (run_id, task, number, status, job_id, due_at, sort_order, task_count,
                          claim, finished_at)
    SELECT id, 0, 1, status, job_id, due_at, 0, 1, 'past', finished_at FROM past
"""
ROWS_READ = """
    SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
    WHERE relname IN ('runs', 'attempts')
"""
JOBS_READ = """
    SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'jobs'
"""


def plans_from_now_on(world):
    steps = set()

    @event.listens_for(world.store.engine, "before_cursor_execute")
    def explain(connection, cursor, statement, parameters, context, many):
        if statement.startswith(("SELECT", "UPDATE")) and not many:
            plan = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)
            steps.update(step for *_, step in plan)

    return steps


@on_sqlite
def test_planning_claiming_and_recording_read_no_history(world):
    steps = plans_from_now_on(world)
    world.add(cron="* * * * *", overlap="replace")
    world.plan(seconds=30)
    (claim,) = world.claim()
    world.plan(minutes=1)
    world.finish(claim)
    world.admin.jobs.pause(ADMIN, "job", {})

    assert any("runs_active" in step for step in steps)
    whole_tables = {"SCAN runs", "SCAN attempts"}
    assert [step for step in steps if "runs_by_" in step or step in whole_tables] == []


@on_postgres
def test_postgresql_reads_no_history_either(world):
    world.add(cron="* * * * *")
    with world.store.write() as tx:
        tx.execute(text(HISTORY), {"job": world.job().id})
        tx.execute(text("ANALYZE"))
    rows_read = []

    @event.listens_for(world.store.engine, "begin")
    @event.listens_for(world.store.engine, "commit")
    def count(connection):
        rows_read.append(connection.connection.driver_connection.execute(ROWS_READ).fetchone()[0])

    for _ in range(12):  # Until the statements are prepared, and have their generic plans.
        world.plan(minutes=1)
        (claim,) = world.claim()
        world.finish(claim)
    per_transaction = [end - start for start, end in zip(*[iter(rows_read)] * 2, strict=True)]
    assert 0 < max(per_transaction) < 200


@on_sqlite
def test_finding_what_needs_attention_reads_no_history(world):
    world.add(cron="* * * * *")
    world.plan(minutes=1)
    world.finish(*world.claim(), Status.FAILED)
    steps = plans_from_now_on(world)
    assert world.admin.overview.attention(ADMIN, AttentionQuery()).concerns

    scans = [step for step in steps if step.startswith(("SCAN runs", "SCAN attempts"))]
    of_active_rows = ("_active", "_claimed", "_by_readiness")
    assert [step for step in scans if not step.endswith(of_active_rows)] == []


def test_a_claim_does_not_pass_over_the_retries_that_wait(world):
    world.add(tasks=1000, retry={"attempts": 2, "delay": "1h"})
    world.start()
    node = world.heartbeat.node.id
    failed = [Outcome(*each[:2], Status.FAILED, world.now) for each in world.claim(1000)]
    with world.store.write() as tx:
        record_results(tx, node, outcomes=failed)

    with world.store.write() as tx:
        work = []
        if not tx.on_postgres:
            tx.connection.connection.set_progress_handler(lambda: work.append(1), 10)
        before = tx.on_postgres and tx.execute(text(ROWS_READ)).scalar()
        assert Queue(world.heartbeat.node).claim(tx, 32) == []
        assert next_retry_time(tx) > world.now
        read = tx.execute(text(ROWS_READ)).scalar() - before if tx.on_postgres else len(work)
    assert 0 < read < 100


def add_many_jobs(world):
    many = [{"name": f"job-{number}", "script": "true"} for number in range(2000)]
    world.admin.apply(ADMIN, {"jobs": many})
    world.sql("ANALYZE")


@on_postgres
def test_a_writer_finds_a_job_by_id_or_name_without_reading_the_others(world):
    job = world.add()
    add_many_jobs(world)
    with world.store.write() as tx:
        before = tx.execute(text(JOBS_READ)).scalar()
        for key in (job.id, job.name):
            assert jobs.find(tx, EVERYTHING, key, lock=True).id == job.id
        assert 0 < tx.execute(text(JOBS_READ)).scalar() - before < 20


@on_postgres
def test_the_search_for_old_runs_reads_only_their_own_jobs(world):
    world.add()
    add_many_jobs(world)
    world.sql(HISTORY, job=world.job().id)
    world.sql("ANALYZE")
    with world.store.read() as tx:
        before = tx.execute(text(JOBS_READ)).scalar()
        assert prune.find_expired_runs(tx, cutoff=world.now, after=0).expired
        assert 0 < tx.execute(text(JOBS_READ)).scalar() - before < 2000
