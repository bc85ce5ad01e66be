"""The part of a job that decides when its runs are created and where they wait."""

from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field, TypeAdapter, with_config

from jobclock.durations import LONGEST
from jobs.errors import BadValueError
from jobs.model import limits, refusals
from jobs.model.definition import JobDefinition
from jobs.model.policies import CatchUp, CronDays, OnBlackout, Overlap, RunOn
from jobs.model.script_fields import EVERY_NODE, required_labels
from jobs.model.timing import at_least_a_second, with_offset
from jobs.rules.workflow import OrderedSteps, StepRules
from jobs.schedule.triggers import Schedule
from jobs.scripts import external


def _usable(schedule: Schedule) -> Schedule:
    """A damaged schedule could make the planner fail, or count due times for ever."""
    for time in (schedule.anchor, schedule.at, schedule.not_before, schedule.not_after):
        with_offset(time)
    if not timedelta() <= schedule.offset <= LONGEST:
        raise BadValueError(refusals.INVALID_VALUE)
    if schedule.every is not None:
        at_least_a_second(schedule.every)
    return schedule


@with_config(extra="forbid")  # To ignore the rule of a later release would be to plan wrongly.
@dataclass(frozen=True)
class JobRules:
    """They are stored beside each job, so that the planner does not have to read its definition."""

    schedule: Annotated[Schedule, AfterValidator(_usable)]
    overlap: Overlap = Overlap.SKIP
    catch_up: CatchUp = CatchUp.LATEST
    catch_up_window: timedelta = timedelta(hours=24)
    labels: tuple[str, ...] = ()
    """A node must have one of these. If there are none, any node will do."""
    run_on: RunOn = RunOn.ONE
    tasks: Annotated[int, Field(ge=1, le=limits.TASKS)] = 1
    together: bool = False
    pool: str | None = None
    blackouts: tuple[str, ...] = ()
    on_blackout: OnBlackout = OnBlackout.SKIP
    steps: OrderedSteps = ()
    run_timeout: timedelta | None = None
    ping_grace: timedelta | None = None
    """An external job has one. No node claims its attempts, which wait this long for a ping."""

    @property
    def moves_times(self) -> bool:
        """Its due times then depend on its calendars."""
        return self.on_blackout is not OnBlackout.SKIP and bool(self.blackouts)

    @staticmethod
    def of(job: JobDefinition, anchor: datetime | None) -> "JobRules":
        if job.is_external:
            return _shared_rules(
                schedule=job.schedule(anchor=anchor),
                overlap=Overlap.ALLOW,  # A due time that got no ping must not hide the next.
                blackouts=tuple(job.blackouts),
                on_blackout=job.on_blackout,
                run_timeout=job.run_timeout,
                ping_grace=job.grace or external.DEFAULT_GRACE,
            )
        return _shared_rules(
            schedule=job.schedule(anchor=anchor),
            labels=required_labels(job.target),
            steps=StepRules.of(job) if job.steps else (),
            blackouts=tuple(job.blackouts),
            **{name: getattr(job, name) for name in _COPIED},
        )

    def to_fields(self) -> dict[str, Any]:
        """Return the job's fields that these rules came from, for when its definition is lost."""
        schedule = self.schedule
        times = ("timezone", "every", "at", "not_before", "not_after")
        return {
            **{name: getattr(self, name) for name in _COPIED},
            **{name: getattr(schedule, name) for name in times},
            "cron": schedule.cron[0] if len(schedule.cron) == 1 else list(schedule.cron) or None,
            "cron_days": CronDays.BOTH if schedule.both_days else CronDays.EITHER,
            "target": ", ".join(self.labels) or EVERY_NODE,
            "blackouts": list(self.blackouts),
            **({"script_type": external.NAME, "grace": self.ping_grace} if self.ping_grace else {}),
        }


# Each of the other rules is the job's field of the same name.
_DERIVED = ("schedule", "labels", "blackouts", "steps", "ping_grace")
_COPIED = [each.name for each in fields(JobRules) if each.name not in _DERIVED]
_shared_rules = lru_cache(maxsize=4096)(JobRules)
_JSON = TypeAdapter(JobRules)


@lru_cache(maxsize=4096)
def write_rules(rules: JobRules) -> str:
    return _JSON.dump_json(rules, exclude_defaults=True).decode()


@lru_cache(maxsize=4096)
def read_rules(text: str) -> JobRules:
    """Raise ValidationError if the text is damaged, or from a later release."""
    return _JSON.validate_json(text)
