"""The cluster under test, and the faults that strike it."""

import os
import signal
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import ClassVar

from sqlalchemy import Text, cast, exists, func, literal, select, text

from jobs.admin.admin import Admin
from jobs.errors import UnavailableError
from jobs.home import ATTEMPTS
from jobs.settings import Settings
from jobs.store.catalog.secrets import Vault
from jobs.store.db.migrate import migrate
from jobs.store.db.schema import attempts, job_calls, job_versions, jobs, runs
from jobs.store.store import Store
from tests.faults.checks import each_second
from tests.faults.workload import CALLED, DAMAGED, POOL, POOL_LIMIT, SURVIVAL
from tests.support.disks import small_disk
from tests.support.processes import born, children_of
from tests.support.served import Served
from tests.support.waiting import wait_for
from tests.support.world import ADMIN

NODE_TIMEOUT = 3

# The database itself reports each change to an attempt that had ended.
_REWRITES = "CREATE TABLE rewrites (run_id bigint, task int, number int, before text, after text)"


class Cluster:
    FAULTS: ClassVar = {
        "kill": 3,
        "restart": 1,
        "kill_keeper": 1,
        "kill_supervisor": 1,
        "fill_keepers_disk": 0.5,
        "damage_rules": 0.25,
        "damage_definition": 0.25,
    }
    """The names of the methods, with how often each comes in a long run."""
    _forked = False
    """A forked node starts without waiting for its imports."""

    def __init__(self, folder, stack):
        self._folder = folder
        self._nodes = {}
        self._services = []
        self._jobs = []
        self.supervisors = set()
        self.losses = []
        """The spans whose commits a failover has really lost."""
        self._keepers_disk = stack.enter_context(small_disk(folder / "home" / ATTEMPTS))
        stack.callback(self._kill_all)

    def rows(self, query):
        with self._store() as store, store.read() as tx:
            return tx.execute(query).all()

    def wait_for_rows(self, condition, *, wanted=True):
        with self._store() as store:

            def is_so():
                with store.read() as tx:
                    return tx.execute(select(exists().where(condition))).scalar() == wanted

            wait_for(is_so)

    def wait_while_calls_are_worked_off(self):
        """On a busy machine, those that run in turn fall minutes behind."""
        while oldest := self.rows(select(func.min(job_calls.c.id)))[0][0]:
            self.wait_for_rows(job_calls.c.id == oldest, wanted=False)

    def apply(self, definitions):
        self._jobs = definitions
        with self._admin() as admin:
            _once_unlocked(admin.cluster.put_pool, ADMIN, POOL, {"limit": POOL_LIMIT})
            _once_unlocked(admin.apply, ADMIN, {"jobs": definitions, "source": "faults"})

    def applied_at(self):
        """To the second. On a busy machine, that may be after a bound that the apply sets."""
        [(latest,)] = self.rows(select(func.max(job_versions.c.updated_at)))
        return latest.replace(microsecond=0)

    def schedule_calls(self, first, last):
        """Ask for a call at each of these seconds. A later request takes up where this one ends."""
        times = [time.isoformat() for time in each_second(first, last)]
        calls = [{"at": time, "key": time, "params": {"MEANT_FOR": time}} for time in times]
        with self._admin() as admin:
            for job in CALLED:
                _once_unlocked(admin.calls.schedule, ADMIN, job, {"calls": calls})

    def _store(self):
        return closing(Store(self.url))

    @contextmanager
    def _admin(self):
        with self._store() as database:
            yield Admin(database, Settings(home=self._folder, timezone="UTC"), Vault("unused"))

    def start(self):
        with self._store() as store:
            migrate(store)
            self._write(*map(text, (_REWRITES, *self.WITNESS)))
        for name in self.names:
            self._start(name)
        self.wait_until_ready()

    def stop(self):
        self.wait_until_ready()
        for node in self._nodes.values():
            self._note_children(node)
            node.process.terminate()
        assert [node.process.wait() for node in self._nodes.values()] == [0] * len(self.names)

    def wait_until_ready(self, names=()):
        for name in names or self.names:
            if not self._nodes[name].api:
                self._nodes[name].wait_until_ready()

    def events(self, name):
        return [event for service in self._services for event in service.events(name)]

    def kill(self, name):
        self._note_children(self._nodes[name])
        self._nodes[name].kill()
        self._start(name)

    def kill_until_one_is_adopted(self, name):
        """A kill may come between two surviving attempts.

        The node is forked, since on a busy machine its imports can outlast the lease.
        """
        self._forked = True
        for _ in range(5):
            self.wait_until_ready()
            if not self.events("run.adopted"):
                self.kill(name)

    def restart(self, name):
        self._note_children(self._nodes[name])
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

    def kill_supervisor(self, name):
        """It is the node's child that is no keeper, and a new one starts with the next attempt."""

        def kill_it():
            for pid in children_of(self._nodes[name].process.pid):
                with suppress(OSError):
                    if b"supervisor.loop" in Path(f"/proc/{pid}/cmdline").read_bytes():
                        os.kill(pid, signal.SIGKILL)
                        return True
            return False

        wait_for(kill_it)

    def fill_keepers_disk(self, _):
        filler, since = self._keepers_disk / "filler", datetime.now(UTC)
        refused = select(attempts.c.id).where(
            cast(attempts.c.error, Text).contains("No space"), attempts.c.finished_at > since
        )

        def fill():
            with suppress(OSError), filler.open("ab", buffering=0) as file:
                while file.write(bytes(65536)):
                    pass
            return self.rows(refused)

        wait_for(fill)
        filler.unlink()

    def damage_rules(self, _):
        name = DAMAGED["rules"]
        self._damage(name, "skipped", jobs.update().filter_by(name=name).values(rules="not JSON"))

    def damage_definition(self, _):
        """The damage is in a new version, so that the runs under way keep theirs."""
        name = DAMAGED["definition"]
        made_up = (literal("not JSON"), literal("nobody"), jobs.c.created_at)
        version = job_versions.insert().from_select(
            ["job_id", "version", "name", "definition", "updated_by", "updated_at"],
            select(*jobs.c["id", "version", "name"], *made_up).where(jobs.c.name == name),
        )
        next_number = jobs.update().filter_by(name=name).values(version=jobs.c.version + 1)
        self._damage(name, "failed", next_number, version)

    def _damage(self, job, status, *statements):
        self.wait_until_ready()
        since = (runs.c.job_name == job) & (runs.c.finished_at > datetime.now(UTC))
        self._write(*statements)
        explained = cast(runs.c.reason, Text).contains("unreadable_job")
        self.wait_for_rows(since & (runs.c.status == status) & explained)
        self._wait_for_work_on_every_node()
        self.apply(self._jobs)
        is_later = runs.c.due_at > datetime.now(UTC)
        self.wait_for_rows(since & (runs.c.status == "succeeded") & is_later)

    def _write(self, *statements):
        def write():
            with self._store() as store, store.write() as tx:
                for statement in statements:
                    tx.execute(statement)

        _once_unlocked(write)

    def _wait_for_work_on_every_node(self, after_seconds=0):
        """Each must carry a due time that is still to come through to its success."""
        start = datetime.now(UTC) + timedelta(seconds=after_seconds)
        succeeded = (attempts.c.status == "succeeded") & (attempts.c.due_at > start)
        for name in self.names:
            self.wait_for_rows(succeeded & (attempts.c.node == name))

    def _note_children(self, node):
        self.supervisors |= {(pid, born(pid)) for pid in children_of(node.process.pid)}

    def _start(self, name):
        self._nodes[name] = self._serve(name)
        self._services.append(self._nodes[name])

    def _served(self, url, **settings):
        settings |= {"node_timeout": NODE_TIMEOUT, "survival": SURVIVAL}
        return Served(
            self._folder, url, web=False, address="127.0.0.1", forked=self._forked, **settings
        )

    def _signal(self, name, number):
        self._nodes[name].process.send_signal(number)

    def _kill_all(self):
        for node in self._nodes.values():
            node.kill()


def _once_unlocked(write, *arguments):
    """A node that is catching up can keep SQLite from a second process for several seconds."""

    def has_written():
        try:
            write(*arguments)
        except UnavailableError as error:
            if "database is locked" not in str(error):
                raise
            return False
        return True

    wait_for(has_written)
