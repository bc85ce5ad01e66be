"""The hourly check of all jobs gives way to due ones."""

from jobs.service.duties.check_jobs import JobChecker
from tests.support.world import corrupt_jobs


def test_a_burst_puts_the_check_off_but_not_for_ever(world):
    world.add_channel()
    world.add()
    corrupt_jobs(world.store, '"true"', "7")
    checker = JobChecker(world.store, in_a_burst=lambda: True)

    alerts_after_each_step = [(checker.step(), len(world.alerts()))[1] for _ in range(5)]
    assert alerts_after_each_step == [0, 0, 0, 0, 1]
