from datetime import timedelta

import pytest

from jobs.errors import InvalidInputError
from jobs.model.forecast import ForecastQuery
from jobs.model.run import Status
from jobs.rules import forecast
from jobs.store.queue.record import Outcome, record_results
from tests.support.world import ADMIN, START


def ask(world, **query):
    return world.admin.forecast(ADMIN, ForecastQuery(**query))


def minutes(answer):
    return {f"{each.minute:%H:%M}": each.count for each in answer.minutes}


def test_it_counts_each_minute_and_lists_the_earliest_with_their_usual_durations(world):
    world.admin.calendars.put(ADMIN, "noon", {"weekly": [{"from": "12:00", "to": "13:00"}]})
    world.add("a", cron="0 * * * *", tags="night")
    world.add("b", cron="0 * * * *")
    world.add("c", every="45m")
    world.add("d", cron="0 12 * * *", blackouts="noon")
    world.add("paused", cron="* * * * *", enabled=False)
    for seconds in (8, 12):
        world.start("a")
        ended = START + timedelta(seconds=seconds)
        outcome = Outcome(*world.claim()[0][:2], Status.SUCCEEDED, ended, started_at=START)
        with world.store.write() as tx:
            record_results(tx, world.heartbeat.node.id, outcomes=[outcome])

    answer = ask(world, until="2027-01-13 12:15", limit=2)
    assert minutes(answer) == {"10:45": 1, "11:00": 2, "11:30": 1, "12:00": 2}
    assert (answer.total, answer.complete) == (6, True)
    assert [(item.job, item.usual_seconds) for item in answer.items] == [("c", None), ("a", 9)]
    later = ask(world, since="2027-01-20 23:00", until="2027-01-21 00:00", tag="Night")
    assert minutes(later) == {"23:00": 1}
    assert [item.blackout for item in ask(world, job="d").items] == ["noon"]
    with pytest.raises(InvalidInputError, match="until"):
        ask(world, until="2030-01-01")


def test_a_span_with_too_much_in_it_is_cut_short_and_says_so(world, monkeypatch):
    monkeypatch.setattr(forecast, "_BUDGET", 1000)
    world.add(cron="* * * * * *")
    answer = ask(world)
    assert not answer.complete
    assert answer.total == (answer.until - START).total_seconds() - 1 > 0
