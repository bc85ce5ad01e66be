"""Examines an installation from its own machine, and changes nothing."""

import os
import shlex
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple
from zoneinfo import available_timezones

from jobs.errors import JobclockError
from jobs.home import SECRET_KEY
from jobs.messages import Message, message, plural
from jobs.model import limits
from jobs.model.access import EVERYTHING, full_name
from jobs.model.definition import JobDefinition
from jobs.model.node import Node
from jobs.model.queries import JobQuery
from jobs.model.script_fields import required_labels
from jobs.processes.launcher import Launcher
from jobs.rules import reasons
from jobs.rules.blackouts import UnreadableCalendar
from jobs.rules.stored_job import StoredJob
from jobs.schedule.zone_data import zone_data_version
from jobs.schedule.zones import find_zone
from jobs.scripts.registry import ScriptTypes
from jobs.settings import Settings
from jobs.store.catalog import calendars, jobs, nodes, secrets, teams
from jobs.store.catalog.secrets import Vault
from jobs.store.db.database import Database
from jobs.store.db.integrity import find_damage, find_old_sqlite, find_read_only
from jobs.store.db.migrate import needs_migration
from jobs.store.db.transaction import Transaction
from jobs.store.queue import lost_commits

_LITTLE_SPACE_MIB = 500
_LOSSES_SHOWN_FOR = timedelta(days=7)
_TOLERATED_SKEW = timedelta(seconds=2)


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


class Finding(NamedTuple):
    check: str
    level: Level
    message: Message


def examine(settings: Settings) -> Iterator[Finding]:
    yield _zone_data(settings)
    yield from _free_space(settings.home, Path(tempfile.gettempdir()))
    yield from _interpreters(settings)
    try:
        with closing(Database(settings.database_url)) as database:
            yield from _database(database, settings)
    except JobclockError as error:
        advice = message(
            "doctor_database_error",
            "{cause} Check JOBCLOCK_DB, and that its server is running.",
            cause=error.message,
        )
        yield Finding("database", Level.ERROR, advice)


def _zone_data(settings: Settings) -> Finding:
    found = message(
        "doctor_zones",
        "{count} time zones are known, from the zone data {version}. New jobs get {zone}.",
        version=zone_data_version(),
        count=len(available_timezones()),
        zone=settings.timezone,
    )
    return Finding("zones", Level.OK, found)


def _free_space(*folders: Path) -> Iterator[Finding]:
    for folder in folders:
        existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
        free = shutil.disk_usage(existing).free // limits.MIB
        if free < _LITTLE_SPACE_MIB:
            advice = message(
                "doctor_little_space",
                "{path} has only {count} MiB free. Free some space, or lower JOBCLOCK_RETENTION.",
                path=str(folder),
                count=free,
            )
            yield Finding("disk", Level.WARNING, advice)
        else:
            found = message(
                "doctor_space", "{path} has {count} MiB free.", path=str(folder), count=free
            )
            yield Finding("disk", Level.OK, found)


def _interpreters(settings: Settings) -> Iterator[Finding]:
    for name, command in settings.interpreters.items():
        program = (shlex.split(command) if isinstance(command, str) else command)[0]
        if not shutil.which(program):
            yield Finding(f"interpreter {name}", Level.ERROR, _no_program(program))


def _database(database: Database, settings: Settings) -> Iterator[Finding]:
    not_ready = message(
        "doctor_not_migrated",
        "{database} is new or from an older release. `jobclock serve` will set it up.",
        database=str(database),
    )
    if database.file and not database.file.exists():
        yield Finding("database", Level.WARNING, not_ready)
        return
    if obstacle := find_old_sqlite(database) or find_read_only(database):
        yield Finding("database", Level.ERROR, obstacle)
        return
    with database.read() as tx:
        yield _clock(tx.now)
        if damage := find_damage(tx):
            advice = message(
                "doctor_damaged",
                "The database is damaged ({cause}). Restore a backup.",
                cause=damage,
            )
            yield Finding("database", Level.ERROR, advice)
        elif needs_migration(tx):
            yield Finding("database", Level.WARNING, not_ready)
        else:
            found = message("doctor_database", "{database} is in order.", database=str(database))
            yield Finding("database", Level.OK, found)
            yield from _lost_commits(tx)
            yield from _zone_data_of_nodes(tx)
            for calendar in calendars.by_name(tx).values():
                if isinstance(calendar, UnreadableCalendar):
                    yield Finding(f"calendar {calendar.name}", Level.ERROR, calendar.cause)
            yield from _jobs(tx, settings)


def _lost_commits(tx: Transaction) -> Iterator[Finding]:
    for since, until in lost_commits.spans(tx, tx.now - _LOSSES_SHOWN_FOR):
        found = message(
            "doctor_commits_lost",
            "The database has lost changes, as in a failover to a replica that was behind. {span}",
            span=reasons.span_may_repeat(since, until),
        )
        yield Finding("database", Level.WARNING, found)


def _zone_data_of_nodes(tx: Transaction) -> Iterator[Finding]:
    for node in nodes.current(tx):
        if node.present and node.zone_data not in (None, zone_data_version()):
            advice = message(
                "doctor_other_zone_data",
                "The node {node} has the zone data {theirs} and this machine has {ours}, so they "
                "can disagree on due times. Upgrade the package tzdata, and restart the node.",
                node=node.name,
                theirs=node.zone_data or "",
                ours=zone_data_version(),
            )
            yield Finding("zones", Level.WARNING, advice)


def _clock(now: datetime) -> Finding:
    skew = abs(now - datetime.now(UTC))
    if skew > _TOLERATED_SKEW:
        advice = message(
            "doctor_skew",
            "This machine's clock is {skew} away from the database's. Run NTP on both.",
            skew=skew,
        )
        return Finding("clock", Level.WARNING, advice)
    return Finding(
        "clock", Level.OK, message("doctor_clock", "The database's clock shows {time}.", time=now)
    )


def _jobs(tx: Transaction, settings: Settings) -> Iterator[Finding]:
    inspector = _JobInspector(tx, settings)
    examined, cursor = 0, None
    while True:
        page, cursors = jobs.page(tx, EVERYTHING, JobQuery(limit=limits.PAGE_ITEMS, cursor=cursor))
        cursor = cursors.next_cursor
        examined += len(page)
        for job in page:
            if job.unreadable:
                level = Level.WARNING if nodes.any_can_read(tx, job.unreadable) else Level.ERROR
                yield Finding(f"job {job.name}", level, job.unreadable.cause)
            elif obstacle := inspector.obstacle(job):
                level = Level.ERROR if job.definition.enabled else Level.WARNING
                yield Finding(f"job {job.name}", level, obstacle)
        if cursor is None:
            break
    done = plural(
        "doctor_jobs", "{count} job was examined.", "{count} jobs were examined.", count=examined
    )
    yield Finding("jobs", Level.OK, done)


class _JobInspector:
    def __init__(self, tx: Transaction, settings: Settings) -> None:
        self._now = tx.now
        self._launcher = Launcher(ScriptTypes(settings.interpreters))
        self._sealed = secrets.sealed(tx)
        self._teams = teams.by_name(tx, EVERYTHING)
        key = settings.secret_key
        self._vault = Vault(
            key.get_secret_value() if key else settings.data_folder.read(SECRET_KEY) or ""
        )
        self._cluster: list[Node] = [node for node in nodes.current(tx) if node.present]
        own = (settings.node, socket.gethostname(), *settings.labels)
        self._known_as = {word.lower() for word in own}.union(
            *(node.known_as for node in self._cluster if node.name == settings.node)
        )

    def obstacle(self, job: StoredJob) -> Message | None:
        try:
            find_zone(job.rules.schedule.timezone)
            job.rules.schedule.next_after(self._now)
            return next(filter(None, map(self._obstacle_to, job.definition.scripts())), None)
        except JobclockError as error:
            return error.message

    def _obstacle_to(self, script: JobDefinition) -> Message | None:
        for name in script.secrets:
            self._vault.unseal(name, self._sealed.get(full_name(script.team, name)))
        labels = required_labels(script.target)
        if not labels or not self._known_as.isdisjoint(labels):
            return self._obstacle_here(script)
        if not any(node.takes(labels) for node in self._cluster):
            return message(
                "doctor_no_node",
                "No running node matches “{target}”. Start one with that --node or --label.",
                target=script.target,
            )
        return None

    def _obstacle_here(self, script: JobDefinition) -> Message | None:
        if team := self._teams.get(script.team or ""):
            script = script.model_copy(update={"user": team.user})
        is_trusted = bool(team and team.trusted)
        launch = self._launcher.order(
            0, script, variables={}, secrets={}, state={}, is_trusted=is_trusted
        ).launch
        if launch.workdir and not os.path.isdir(launch.workdir):  # noqa: PTH112
            return message(
                "doctor_no_workdir",
                "The folder {path} does not exist. Create it, or change workdir.",
                path=launch.workdir,
            )
        program = launch.argv[0]
        if "/" in program:
            program = str(Path(launch.workdir or ".", program).absolute())
        return (
            None if shutil.which(program, path=dict(launch.env)["PATH"]) else _no_program(program)
        )


def _no_program(program: str) -> Message:
    return message(
        "doctor_no_program",
        "The program {program} was not found. Install it, or correct its path.",
        program=program,
    )
