from datetime import timedelta

import pytest

from jobs.errors import InvalidInputError
from jobs.model.queries import OutputQuery, RunQuery
from jobs.model.run import Status
from jobs.model.validation import validated
from jobs.store.reports import run_filters
from tests.support.channels import end_run
from tests.support.world import ADMIN, START


def test_filters_give_the_same_runs_whichever_index_is_chosen(world, monkeypatch):
    def ids(**filters):
        return [run.id for run in world.admin.runs.page(ADMIN, RunQuery(**filters)).items]

    for name in ("Überblick", "backup", "old-ÜBER"):
        world.add(name)
        end_run(world, Status.FAILED, name)
        world.advance(hours=1)
    world.admin.jobs.delete(ADMIN, "old-ÜBER")
    world.admin.runs.rerun(ADMIN, 1)
    world.claim()
    world.start("backup")
    later = START + timedelta(hours=1)
    for few, short in ((100, 100), (1, 100), (1, 1)):
        monkeypatch.setattr(run_filters, "_FEW", few)
        monkeypatch.setattr(run_filters, "_SHORT_SPAN", short)
        assert ids(q="über") == [4, 3, 1]
        assert ids(q="nothing") == ids(q="über", job="backup") == ids(node="other") == []
        assert ids(node=world.heartbeat.node.id) == [4]
        assert ids(q="über", status="failed,lost") == [3, 1]
        assert ids(job="backup", status="queued") == [5]
        assert ids(until=later) == [4, 1]
        assert ids(since=later, status="failed") == [3, 2]
        assert ids(q="über", since=later, until=world.now) == [3]


@pytest.mark.parametrize("field", ["task", "attempt"])
def test_a_huge_task_or_attempt_is_refused(field):
    with pytest.raises(InvalidInputError, match=field):
        validated(OutputQuery, {field: 99999999999999})
