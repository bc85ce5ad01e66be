"""The work for one due time must not grow with the history."""

from sqlalchemy import event

from tests.support.marks import on_sqlite
from tests.support.world import ADMIN


@on_sqlite
def test_planning_claiming_and_recording_read_no_history(world):
    steps = set()

    @event.listens_for(world.database.engine, "before_cursor_execute")
    def explain(connection, cursor, statement, parameters, context, many):
        if statement.startswith(("SELECT", "UPDATE")) and not many:
            plan = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)
            steps.update(step for *_, step in plan)

    world.add(cron="* * * * *", overlap="replace")
    world.plan(seconds=30)
    (claim,) = world.claim()
    world.plan(minutes=1)
    world.finish(claim)
    world.admin.jobs.pause(ADMIN, "job", {})

    assert any("runs_active" in step for step in steps)
    whole_tables = {"SCAN runs", "SCAN attempts"}
    assert [step for step in steps if "runs_by_" in step or step in whole_tables] == []
