"""A node's real dispatcher, supervisor and recorder on a `World`, stepped by the test."""

from jobs.service.duties.adopt import Adopter
from jobs.service.duties.dispatch import Dispatcher
from jobs.service.duties.follow_keepers import KeeperFollower
from jobs.service.duties.heartbeat import Heartbeat
from jobs.service.duties.plan import Planner
from jobs.service.duties.record import Recorder
from jobs.service.executor import Executor
from jobs.service.held_attempts import HeldAttempts
from jobs.service.report_taker import ReportTaker
from tests.support.waiting import wait_for


class SteppedNode:
    def __init__(self, world, name, store=None, set_alarm=lambda delay: None, **settings):
        store, vault = store or world.store, world.admin.vault
        settings = world.settings.model_copy(update={"node": name, **settings})
        self.held = HeldAttempts()
        self.recorder = Recorder(store, self.held, lambda: None, output_cap=1024)
        reports = ReportTaker(store, self.held, self.recorder, lambda: None)
        self.keepers = KeeperFollower(settings, self.held, reports, lambda: None)
        self.executor = Executor(settings, vault, self.held, reports, self.keepers, run_url=None)
        self.heartbeat = Heartbeat(store, settings, lambda node: self.executor.work_as(node.id))
        self.dispatcher = Dispatcher(store, settings, self.heartbeat, self.held, self.executor)
        self.planner = Planner(store, settings, self.dispatcher, set_alarm)
        self.adopter = Adopter(store, settings, self.heartbeat, self.held, self.keepers)
        self.executor.work_as(self.heartbeat.node.id)

    def work_off(self):
        """Run whatever can be claimed, and record it."""
        while self.dispatcher.step() == 0:
            self.record()

    def wait_until_idle(self):
        wait_for(lambda: not self.executor.running)

    def record(self):
        self.wait_until_idle()
        wait_for(lambda: self.recorder.step() is None)


def planner_of(world, set_alarm=lambda delay: None):
    """It belongs to a node without slots, so it starts nothing."""
    return SteppedNode(world, "planner", set_alarm=set_alarm, slots=0).planner
