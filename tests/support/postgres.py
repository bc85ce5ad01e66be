"""A real PostgreSQL server of our own, on loopback."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

from tests.support.processes import free_port

# PostgreSQL refuses to run as root.
AS_SERVER_USER = {"user": "nobody"} if os.geteuid() == 0 else {}


def postgres_programs():
    """The folder with initdb, which Debian keeps off the PATH."""
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(initdb).resolve().parent if initdb else None


class PostgresServer:
    def __init__(self, *, durable=False):
        """Unless `durable`, it skips fsync, which matters only if the machine itself fails."""
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="jobclock-postgres-"))
        self._options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} {'' if durable else '-F'}"
        self._numbers = count()
        if AS_SERVER_USER:
            shutil.chown(self.folder, **AS_SERVER_USER)
        self._run(
            "initdb", "-U", "jobclock", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", str(self.folder / "log"), "-o", self._options)

    def stop(self):
        """As in a crash: the next start recovers from the log."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def connect(self, database="postgres"):
        return psycopg.connect(
            host="127.0.0.1", port=self.port, user="jobclock", dbname=database, autocommit=True
        )

    def new_database(self):
        """The URL of an empty one."""
        name = f"test_{next(self._numbers)}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://jobclock@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, **AS_SERVER_USER
        )
        assert done.returncode == 0, done.stdout + done.stderr
