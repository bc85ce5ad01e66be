"""A real PostgreSQL server of our own, on loopback."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

from tests.support.processes import free_port
from tests.support.waiting import wait_for

# PostgreSQL refuses to run as root.
AS_SERVER_USER = {"user": "nobody"} if os.geteuid() == 0 else {}


def postgres_programs():
    """The folder with initdb, which Debian keeps off the PATH."""
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(initdb).resolve().parent if initdb else None


class PostgresServer:
    def __init__(self, *, durable=False, backup_of=None, replica_of=None, settings=()):
        """Unless `durable`, it skips fsync, which matters only if the machine itself fails.

        It begins empty, as a base backup of another server, or as its streaming replica.
        """
        self.folder = Path(tempfile.mkdtemp(prefix="jobclock-postgres-"))
        # A checkpoint must not remove the log that a new replica has yet to fetch.
        self._options = f"-h 127.0.0.1 -k {self.folder} -c wal_keep_size=64MB"
        self._options += "" if durable else " -F"
        self._options += "".join(f" -c {setting}" for setting in settings)
        self._durable = durable
        self._numbers = count()
        if AS_SERVER_USER:
            shutil.chown(self.folder, **AS_SERVER_USER)
        if source := backup_of or replica_of:
            address = f"host=127.0.0.1 port={source.port} user=jobclock"
            follow = ["--write-recovery-conf"] if replica_of else []
            self._run("pg_basebackup", "-d", address, "--checkpoint=fast", "--no-sync", *follow)
        else:
            self._run(
                "initdb", "-U", "jobclock", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"
            )
        self.port = free_port()  # This comes last, since a connection can take the port meanwhile.

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} {self._options}"
        self._run("pg_ctl", "start", "-w", "-l", str(self.folder / "log"), "-o", options)

    def stop(self):
        """As in a crash: the next start recovers from the log."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def promote(self):
        self._run("pg_ctl", "promote", "-w")

    def stop_following(self):
        """This replica stays up, and falls behind from now on."""
        self._set("primary_conninfo", "")
        wait_for(lambda: not self._ask("SELECT count(*) FROM pg_stat_wal_receiver"))

    def turn_read_only(self):
        """Open connections stay. This returns once no transaction is left that may write."""
        self._set("default_transaction_read_only", "on")
        older = """SELECT count(*) FROM pg_stat_activity
            WHERE backend_type = 'client backend' AND xact_start < %s"""
        now = self._ask("SELECT now()")
        wait_for(lambda: not self._ask(older, now))

    def catch_up_with(self, primary):
        end = primary._ask("SELECT pg_current_wal_flush_lsn()")
        wait_for(lambda: self._ask("SELECT pg_last_wal_receive_lsn() >= %s::pg_lsn", end))

    def switch_over_to(self, replica):
        """No commit is lost, and this server stays up."""
        self.turn_read_only()
        replica.catch_up_with(self)
        replica.promote()

    def connect(self, database="postgres"):
        return psycopg.connect(
            host="127.0.0.1", port=self.port, user="jobclock", dbname=database, autocommit=True
        )

    def new_database(self, template="template1"):
        """Return the URL of a copy of the template, which by default is empty."""
        name = f"test_{next(self._numbers)}"
        with self.connect() as connection:
            # Version 15 began to log each page. Without fsync, copying the files is quicker.
            copies_files = connection.info.server_version >= 150000 and not self._durable
            how = "STRATEGY FILE_COPY" if copies_files else ""
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template} {how}")
        return f"postgresql+psycopg://jobclock@127.0.0.1:{self.port}/{name}"

    def drop_database(self, url):
        with self.connect() as connection:
            connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _ask(self, query, *parameters):
        with self.connect() as connection:
            return connection.execute(query, parameters).fetchone()[0]

    def _set(self, name, value):
        with self.connect() as connection:
            connection.execute(f"ALTER SYSTEM SET {name} = '{value}'")
            connection.execute("SELECT pg_reload_conf()")
        wait_for(lambda: self._ask("SELECT current_setting(%s)", name) == value)

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, **AS_SERVER_USER
        )
        assert done.returncode == 0, done.stdout + done.stderr
