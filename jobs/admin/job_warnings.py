"""Warns of what in a valid job will probably not do what its author meant."""

import socket
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

from jobs.errors import BadValueError
from jobs.messages import Message, excerpt, message
from jobs.model import refusals
from jobs.model.access import full_name, split_name
from jobs.model.definition import JobDefinition
from jobs.model.policies import OnBlackout
from jobs.model.script_fields import EVERY_NODE, required_labels
from jobs.rules.stored_job import StoredJob
from jobs.schedule.triggers import Schedule
from jobs.schedule.warnings import schedule_warnings
from jobs.schedule.zones import find_zone
from jobs.scripts.built_in import BUILT_IN
from jobs.scripts.registry import ScriptTypes
from jobs.settings import Settings
from jobs.store.catalog import nodes, secrets
from jobs.store.db.transaction import Transaction

# A large apply could otherwise compare each of 10,000 wrong names with 10,000 right ones.
_MOST_COMPARISONS = 20_000

_SET_THE_SECRET = message("set_the_secret", "The job fails until it is set.")
_NAME_AN_INTERPRETER = message(
    "name_an_interpreter",
    "Install what it needs, or name a program for it in the interpreters setting.",
)
_SCRIPT_IS_UNUSED = message(
    "script_is_unused", "The job's own script never runs, since each step has its own."
)
_START_A_NODE = message("start_a_node", "Start one with that --node or --label.")


class _Runner(NamedTuple):
    """A node that has slots."""

    known_as: Collection[str]
    script_types: Collection[str] | None
    """A node of release 0.1.0 does not say, and may have any."""


class JobWarnings:
    """Reads the database once for all the jobs, and needs no transaction after that."""

    def __init__(
        self,
        tx: Transaction,
        jobs: Sequence[StoredJob],
        settings: Settings | None = None,
        coming_secrets: Collection[str] = (),
    ) -> None:
        """With `settings`, the node that they describe counts although it has not joined yet."""
        scripts = [script for job in jobs for script in job.definition.scripts()]
        self._secrets = frozenset(
            [*secrets.names(tx), *coming_secrets] if any(each.secrets for each in scripts) else ()
        )
        needs_nodes = any(
            each.target != EVERY_NODE or each.script_type != "shell" for each in scripts
        )
        self._runners = list(_runners(tx, settings)) if needs_nodes else []
        self._labels = frozenset(word for runner in self._runners for word in runner.known_as)
        self._now = tx.now
        self._comparisons_left = _MOST_COMPARISONS
        self._of_schedule = cache(_of_schedule)
        self._of_placement = cache(self._find_placement_warnings)
        self._secrets_of = cache(self._find_secrets_of)
        self._nearest = cache(self._find_nearest)

    def of_schedule(self, job: StoredJob) -> list[Message]:
        # A single time that has just passed is still to run, and needs no warning.
        if job.next_run_at and job.next_run_at == job.definition.at:
            return []
        return self._of_schedule(job.rules.schedule, self._now)

    def of_running(self, job: StoredJob) -> Iterator[Message]:
        """Yield the warnings about what the job runs, and where."""
        definition = job.definition
        found: list[Message] = []
        for script in definition.scripts():
            found += [each for each in self._of_script(script) if each not in found]
        yield from found
        if definition.steps and definition.script and all(step.script for step in definition.steps):
            yield _SCRIPT_IS_UNUSED
        if definition.on_blackout is not OnBlackout.SKIP and not definition.blackouts:
            yield message(
                "nothing_to_move", "on_blackout does nothing, since the job has no blackouts."
            )
        if definition.jitter and definition.every and definition.jitter > definition.every:
            yield message(
                "jitter_past_interval",
                "The jitter is longer than the interval, which only delays the first run.",
            )

    def _of_script(self, definition: JobDefinition) -> Iterator[Message]:
        if built_in := BUILT_IN.get(definition.script_type):
            yield from built_in.warnings(definition)
        if definition.workdir and definition.workdir.partition("/")[0] not in ("", "~"):
            yield message(
                "relative_workdir",
                "The workdir “{path}” is relative to the folder that the service was started in, "
                "not to a job file. Give the whole path.",
                path=excerpt(definition.workdir),
            )
        for name in dict.fromkeys(definition.secrets):
            if full_name(definition.team, name) not in self._secrets:
                yield message(
                    "missing_secret",
                    "There is no secret “{name}”. {advice}",
                    name=excerpt(full_name(definition.team, name)),
                    advice=self._nearest(name, self._secrets_of(definition.team))
                    or _SET_THE_SECRET,
                )
        yield from self._of_placement(required_labels(definition.target), definition.script_type)

    def _find_placement_warnings(self, labels: tuple[str, ...], script_type: str) -> list[Message]:
        found = [
            message(
                "missing_target",
                "No node that runs jobs has the name or label “{name}”. {advice}",
                name=excerpt(label),
                advice=self._nearest(label, self._labels) or _START_A_NODE,
            )
            for label in labels
            if label not in self._labels
        ]
        offered = [
            runner.script_types
            for runner in self._runners
            if not labels or any(label in runner.known_as for label in labels)
        ]
        if offered and all(types is not None and script_type not in types for types in offered):
            known = frozenset(name for types in offered for name in types or ())
            found.append(
                message(
                    "missing_script_type",
                    "No node of this job can run the script type “{name}”. {advice}",
                    name=excerpt(script_type),
                    advice=self._nearest(script_type, known) or _NAME_AN_INTERPRETER,
                )
            )
        return found

    def _find_secrets_of(self, team: str | None) -> frozenset[str]:
        return frozenset(name for owner, name in map(split_name, self._secrets) if owner == team)

    def _find_nearest(self, name: str, known: frozenset[str]) -> Message | None:
        if self._comparisons_left <= 0:
            return None
        self._comparisons_left -= len(known)
        by_folded = {each.casefold(): each for each in sorted(known)}
        for nearest in get_close_matches(name.casefold(), by_folded, n=1):
            return refusals.did_you_mean(by_folded[nearest])
        return None


def _runners(tx: Transaction, settings: Settings | None) -> Iterator[_Runner]:
    # A node that has left counts too, since it is probably only restarting.
    for node in nodes.current(tx):
        if node.slots:
            yield _Runner(node.known_as, node.script_types)
    if settings and settings.slots:
        own = {word.lower() for word in (settings.node, socket.gethostname(), *settings.labels)}
        yield _Runner(own, ScriptTypes(settings.interpreters).runnable_names())


def _of_schedule(schedule: Schedule, now: datetime) -> list[Message]:
    try:
        # An interval needs no zone for its times, so a bad one would otherwise go unnoticed.
        find_zone(schedule.timezone)
        return schedule_warnings(schedule, now=now)
    except BadValueError as error:
        return [error.message]
