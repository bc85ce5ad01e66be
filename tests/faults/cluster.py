"""The cluster under test, and the faults that strike it."""

import os
import signal
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from jobs.admin.admin import Admin
from jobs.home import ATTEMPTS
from jobs.settings import Settings
from jobs.store.catalog.secrets import Vault
from jobs.store.store import Store
from tests.faults.checks import Span, each_second
from tests.faults.servers import Servers
from tests.faults.workload import CALLED, DAMAGED, NODES, POOL, POOL_LIMIT, SURVIVAL
from tests.support.disks import small_disk
from tests.support.processes import children_of
from tests.support.served import Served
from tests.support.waiting import wait_for
from tests.support.world import ADMIN

NODE_TIMEOUT = 3
_TRAP_SECONDS = 40
_ROUND_TRIP_SECONDS = 0.02

_DAMAGE_RULES = "UPDATE jobs SET rules = 'not JSON' WHERE name = %s"
# The damage is in a new version, since nodes remember the definitions that they have read.
_DAMAGE_DEFINITION = """
WITH job AS (UPDATE jobs SET version = version + 1 WHERE name = %s RETURNING id, version, name)
INSERT INTO job_versions (job_id, version, name, definition, updated_by, updated_at)
SELECT id, version, name, 'not JSON', 'nobody', now() FROM job
"""


class Cluster:
    def __init__(self, folder, stack):
        self._folder = folder
        self.servers = Servers(stack)
        self.connect = self.servers.connect
        self._nodes = {}
        self._services = []
        self._jobs = []
        self.supervisors = set()
        self.losses = []
        """The spans whose commits a failover has really lost."""
        self._keepers_disk = stack.enter_context(small_disk(folder / "home" / ATTEMPTS))
        stack.callback(self._kill_all)

    def apply(self, jobs):
        self._jobs = jobs
        with self._admin() as admin:
            admin.cluster.put_pool(ADMIN, POOL, {"limit": POOL_LIMIT})
            admin.apply(ADMIN, {"jobs": jobs, "source": "faults"})

    def applied_at(self):
        """To the second. On a busy machine, that may be after a bound that the apply sets."""
        query = "SELECT date_trunc('second', max(updated_at)) FROM job_versions"
        with self.connect() as db:
            return db.execute(query).fetchone()[0].astimezone(UTC)

    def schedule_calls(self, first, last):
        """Ask for a call at each of these seconds. A later request takes up where this one ends."""
        times = [time.isoformat() for time in each_second(first, last)]
        calls = [{"at": time, "key": time, "params": {"MEANT_FOR": time}} for time in times]
        with self._admin() as admin:
            for job in CALLED:
                admin.calls.schedule(ADMIN, job, {"calls": calls})

    @contextmanager
    def _admin(self):
        with closing(Store(self.servers.url)) as database:
            yield Admin(database, Settings(home=self._folder, timezone="UTC"), Vault("unused"))

    def start(self):
        for name in NODES:
            self._start(name)
        self.wait_until_ready()

    def stop(self):
        self.wait_until_ready()
        for node in self._nodes.values():
            self.supervisors |= children_of(node.process.pid).keys()
            node.process.terminate()
        assert [node.process.wait() for node in self._nodes.values()] == [0] * len(NODES)

    def wait_until_ready(self, names=NODES):
        for name in names:
            if not self._nodes[name].api:
                self._nodes[name].wait_until_ready()

    def events(self, name):
        return [event for service in self._services for event in service.events(name)]

    def kill(self, name):
        self.supervisors |= children_of(self._nodes[name].process.pid).keys()
        self._nodes[name].kill()
        self._start(name)

    def kill_until_one_is_adopted(self, name):
        """A kill may come between two surviving attempts, or the next start may be too slow."""
        for _ in range(5):
            self.wait_until_ready()
            if not self.events("run.adopted"):
                self.kill(name)

    def restart(self, name):
        self.supervisors |= children_of(self._nodes[name].process.pid).keys()
        assert self._nodes[name].terminate() == 0
        self._start(name)

    def kill_keeper(self, name):
        """The keeper is a child of the node, and its own children are a script and a watchdog."""

        def kill_one():
            for pid in children_of(self._nodes[name].process.pid):
                with suppress(OSError):
                    is_keeper = b"keeper" in Path(f"/proc/{pid}/cmdline").read_bytes()
                    if is_keeper and len(children_of(pid)) > 1:
                        os.kill(pid, signal.SIGKILL)
                        return True
            return False

        wait_for(kill_one)

    def fill_keepers_disk(self, _):
        refused = "SELECT FROM attempts WHERE error LIKE '%%No space%%' AND finished_at > %s"
        filler, since = self._keepers_disk / "filler", datetime.now(UTC)

        def fill():
            with suppress(OSError), filler.open("ab", buffering=0) as file:
                while file.write(bytes(65536)):
                    pass
            return db.execute(refused, [since]).rowcount

        with self.connect() as db:
            wait_for(fill)
        filler.unlink()

    def freeze(self, name):
        self._signal(name, signal.SIGSTOP)
        self._thaw_once_given_up(name)

    def freeze_in_transaction(self, name):
        sprung = self.servers.wire_of(name).on_next_update(
            lambda: self._signal(name, signal.SIGSTOP)
        )
        assert sprung.wait(_TRAP_SECONDS)
        self._thaw_once_given_up(name)

    def restart_database(self, _):
        self.wait_until_ready()  # A service that finds no database as it starts says so and exits.
        self.servers.primary.stop()
        time.sleep(NODE_TIMEOUT + 0.5)
        self.servers.primary.start()

    def cut_connections(self, name):
        self.servers.wire_of(name).cut()

    def lose_confirmation(self, name):
        assert self.servers.wire_of(name).lose_next_confirmation().wait(_TRAP_SECONDS)

    def switch_over(self, _):
        self.wait_until_ready()
        self.servers.primary.switch_over_to(self.servers.new_replica())
        self.servers.note_promotion()
        self._wait_for_work_on_every_node()

    def promote_replica_that_is_behind(self, _):
        self.wait_until_ready()
        replica, began = self.servers.new_replica(), datetime.now(UTC)
        replica.stop_following()
        self._wait_for_work_on_every_node(after_seconds=2)
        told = {node: len(node.events("database.commits_lost")) for node in self._nodes.values()}
        self.servers.primary.stop()
        self.losses.append(Span(began, datetime.now(UTC)))
        replica.promote()
        self.servers.note_promotion()
        # A node that the next fault killed too soon could never report its span.
        with suppress(AssertionError):  # The checks name what follows from a missing report.
            wait_for(
                lambda: all(node.events("database.commits_lost")[told[node] :] for node in told)
            )
        self._wait_for_work_on_every_node()

    def slow_down_links(self, _):
        self.wait_until_ready()
        for name in NODES:
            self.servers.wire_of(name).delay = _ROUND_TRIP_SECONDS / 2
        self._wait_for_work_on_every_node(after_seconds=2)
        for name in NODES:
            self.servers.wire_of(name).delay = 0

    def damage_rules(self, _):
        self._damage(DAMAGED["rules"], _DAMAGE_RULES, "skipped")

    def damage_definition(self, _):
        self._damage(DAMAGED["definition"], _DAMAGE_DEFINITION, "failed")

    def _damage(self, job, statement, status):
        since = "SELECT FROM runs WHERE job_name = %s AND status = %s AND finished_at > %s"
        self.wait_until_ready()
        with self.connect() as db:
            damaged_at = datetime.now(UTC)
            db.execute(statement, [job])
            explained = f"{since} AND reason LIKE '%%unreadable_job%%'"
            wait_for(lambda: db.execute(explained, [job, status, damaged_at]).rowcount)
            self._wait_for_work_on_every_node()
            self.apply(self._jobs)
            mended = [job, "succeeded", damaged_at, datetime.now(UTC)]
            wait_for(lambda: db.execute(f"{since} AND due_at > %s", mended).rowcount)

    def _wait_for_work_on_every_node(self, after_seconds=0):
        """Each must carry a due time that is still to come through to its success."""
        query = "SELECT DISTINCT node FROM attempts WHERE status = 'succeeded' AND due_at > %s"
        start = datetime.now(UTC) + timedelta(seconds=after_seconds)
        with self.connect() as db:
            wait_for(lambda: db.execute(query, [start]).rowcount == len(NODES))

    def _start(self, name):
        self._nodes[name] = Served(
            self._folder,
            self.servers.url_for(name),
            node=name,
            web=False,
            slots=24,
            address="127.0.0.1",
            node_timeout=NODE_TIMEOUT,
            survival=SURVIVAL,
        )
        self._services.append(self._nodes[name])

    def _signal(self, name, number):
        self._nodes[name].process.send_signal(number)

    def _thaw_once_given_up(self, name):
        present = "SELECT FROM nodes WHERE name = %s AND state = 'live'"
        orphans = "SELECT FROM attempts WHERE node = %s AND finished_at IS NULL"
        with self.connect() as db:
            for query in (present, orphans):
                wait_for(lambda query=query: not db.execute(query, [name]).rowcount)
            self._signal(name, signal.SIGCONT)
            wait_for(lambda: db.execute(present, [name]).rowcount)

    def _kill_all(self):
        for node in self._nodes.values():
            node.kill()


FAULTS = {
    Cluster.kill: 3,
    Cluster.restart: 1,
    Cluster.kill_keeper: 1,
    Cluster.fill_keepers_disk: 0.5,
    Cluster.freeze: 1,
    Cluster.freeze_in_transaction: 1,
    Cluster.restart_database: 1,
    Cluster.cut_connections: 6,
    Cluster.lose_confirmation: 7,
    Cluster.switch_over: 0.5,
    Cluster.promote_replica_that_is_behind: 0.5,
    Cluster.slow_down_links: 0.5,
    Cluster.damage_rules: 0.25,
    Cluster.damage_definition: 0.25,
}
"""With how often each comes in a long run."""
