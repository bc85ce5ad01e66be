"""The fixture `jobclock_calls`, as an application's tests use it."""

import asyncio
from datetime import timedelta

import pytest

from jobclock import InvalidCallError, JobclockError

SHOP = """
    import os

    @app.job(params={"FROM": "shop"})
    async def remind(order):
        count = int(jobclock.state.get("COUNT", 0)) + 1
        jobclock.state["COUNT"] = count
        jobclock.report(count=count)
        remind.schedule(args=[order], delay="1d", key=order)
        return f"{order} from {os.environ['FROM']}"

    @app.job
    def again():
        again.schedule()
"""


def test_it_records_calls_and_runs_those_that_are_due(write_app, jobclock_calls):
    shop = write_app(SHOP)
    with shop.app.running():
        for order in (7, 8, 7):
            shop.remind.schedule(kwargs={"order": order}, delay="2h", key=order)
    assert shop.remind.cancel(8)
    with pytest.raises(InvalidCallError):
        shop.remind.schedule()
    (call,) = jobclock_calls.of(shop.remind)
    assert (call.key, call.kwargs, call.delay) == ("7", {"order": 7}, timedelta(hours=2))
    assert [each.key for each in jobclock_calls.cancelled] == ["8"]

    assert jobclock_calls.run_due(after="119m") == []
    ran = jobclock_calls.run_due(after="1d1m")
    assert [(each.result, each.values["count"]) for each in ran] == [
        ("7 from shop", 1),
        ("7 from shop", 2),
    ]
    (third,) = asyncio.run(jobclock_calls.run_due_async(after="1d"))
    assert third.values == {"count": 3}


def test_calls_that_never_end_are_an_error(write_app, jobclock_calls, monkeypatch):
    monkeypatch.setattr("jobclock.testing._MOST_RUNS", 20)
    write_app(SHOP).again.schedule()
    with pytest.raises(JobclockError, match="still due"):
        jobclock_calls.run_due()
