"""A node's real dispatcher, supervisor and recorder on a `World`, stepped by the test."""

from jobs.service.duties.dispatch import Dispatcher
from jobs.service.duties.heartbeat import Heartbeat
from jobs.service.duties.record import Recorder
from jobs.service.executor import Executor
from tests.support.waiting import wait_for


class SteppedNode:
    def __init__(self, world, name, database=None, **settings):
        database = database or world.database
        settings = world.settings.model_copy(update={"node": name, **settings})
        self.recorder = Recorder(database, lambda: None, output_cap=1024)
        self.executor = Executor(database, settings, world.admin.vault, self.recorder, lambda: None)
        self.heartbeat = Heartbeat(database, settings, lambda node: self.executor.work_for(node.id))
        self.dispatcher = Dispatcher(
            database, settings, self.heartbeat, self.executor, self.recorder
        )
        self.executor.work_for(self.heartbeat.node.id)

    def work_off(self):
        """Run whatever can be claimed, and record it."""
        while self.dispatcher.step() == 0:
            self.record()

    def record(self):
        wait_for(lambda: not self.executor.busy)
        wait_for(lambda: self.recorder.step() is None)
