"""What a person writes to define a job: the same fields in a file, the API and the client."""

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    ValidationInfo,
    field_validator,
    model_validator,
)

from jobs.errors import BadValueError, Problem
from jobs.messages import excerpt, message
from jobs.model import limits, refusals
from jobs.model.alerts import Alerts
from jobs.model.base import Input
from jobs.model.fields import (
    NEW_INPUT,
    STORED,
    WHOLE,
    ClosingMoment,
    Duration,
    Integer,
    Key,
    Line,
    Moment,
    Name,
    PlainJson,
    PositiveDuration,
    Prose,
    Script,
    Several,
    Value,
    VariableName,
    Variables,
    ZoneName,
    still_short,
    when_new,
)
from jobs.model.policies import CatchUp, CronDays, OnShutdown, Overlap, Retry, RunOn
from jobs.model.validation import BrokenRulesError
from jobs.schedule.cron import event_of, parse_cron, uses_hash
from jobs.schedule.triggers import Schedule
from jobs.schedule.zones import find_zone, first_instant
from jobs.scripts.built_in import BUILT_IN
from jobs.scripts.callable import parse_function

EVERY_NODE = "all"
KINDS_OF_SCHEDULE = ("cron", "every", "at")

# Jobs with equal times get one object, and with it the expressions that it has parsed.
_shared_schedule = lru_cache(maxsize=4096)(Schedule)

_FIELDS_OF_SOME_TYPES = dict.fromkeys(
    name for each in BUILT_IN.values() for name in each.own_fields
)


def _cron_shape(value: object) -> str | list[str]:
    expressions: list[Any] = value if isinstance(value, list) else [value]
    if not 0 < len(expressions) <= limits.LIST_ITEMS or not all(
        isinstance(text, str) and len(text) <= limits.CRON_LENGTH for text in expressions
    ):
        raise BadValueError(
            message(
                "bad_cron_shape",
                "This must be a cron expression of up to {limit} characters, "
                "or a list of up to {count} of them.",
                limit=limits.CRON_LENGTH,
                count=limits.LIST_ITEMS,
            )
        )
    stripped = [text.strip() for text in expressions]
    return stripped if isinstance(value, list) else stripped[0]


def at_least_a_second(every: timedelta) -> timedelta:
    if every < timedelta(seconds=1):
        raise BadValueError(message("interval_too_short", "The shortest interval is 1 second."))
    return every


def with_offset(time: datetime | None) -> datetime | None:
    """Every stored time has one, and could not be compared with the clock otherwise."""
    if time and not time.tzinfo:
        raise BadValueError(message("no_offset", "This time has no offset from UTC."))
    return time


def _names_nodes(target: str) -> str:
    if not target_labels(target):
        raise BadValueError(refusals.EMPTY)
    return target


def target_labels(target: str) -> list[str]:
    return [label for part in target.split(",") if (label := part.strip().lower())]


CronText = Annotated[
    str | list[str], PlainValidator(_cron_shape, json_schema_input_type=str | list[str])
]


class Timing(Input):
    """The fields that say when a job is due."""

    cron: CronText | None = Field(None, examples=["30 2 * * *"])
    """A cron expression, or a list of them."""
    cron_days: CronDays = CronDays.EITHER
    """Whether a day must match either or both day fields, when both are restricted."""
    every: Annotated[Duration, AfterValidator(at_least_a_second)] | None = None
    """An interval, counted from the job's creation or from `not_before`."""
    at: Moment | None = None
    """One time."""
    timezone: ZoneName | None = Field(None, examples=["Europe/Berlin"])
    """An IANA name. The default is the service's zone."""
    not_before: Moment | None = None
    """No due time comes before this."""
    not_after: ClosingMoment | None = None
    """No due time comes after this."""

    @field_validator("cron")
    @classmethod
    def _cron_parses(cls, cron: str | list[str] | None, info: ValidationInfo) -> object:
        if info.context is NEW_INPUT:
            for expression in _expressions(cron):
                if not event_of(expression):
                    parse_cron(expression)
        return cron

    @field_validator("at", "not_before", "not_after")
    @classmethod
    def _has_offset_if_stored(cls, time: datetime | None, info: ValidationInfo) -> object:
        return with_offset(time) if info.context is STORED else time

    @model_validator(mode="after")
    def _fields_agree(self, info: ValidationInfo) -> Self:
        if info.context is NEW_INPUT and (problems := list(self.contradictions())):
            raise BrokenRulesError(problems)
        return self

    def contradictions(self) -> Iterator[Problem]:
        given = [name for name in KINDS_OF_SCHEDULE if getattr(self, name) is not None]
        if len(given) > 1:
            yield Problem(
                message("two_schedules", "Give only one of cron, every and at."), given[-1]
            )
        if self.not_before and self.not_after:
            zone = find_zone(self.timezone or "UTC")
            if in_zone(self.not_after, zone) < in_zone(self.not_before, zone):
                yield Problem(refusals.ENDS_BEFORE_START, "not_after")
        if self.cron:
            try:
                _ = self.schedule(anchor=None).crons
            except BadValueError as error:  # H or `cron_days` can leave no date that matches.
                yield Problem(error.message, "cron")

    def with_zone(self, default: str) -> Self:
        """With a zone of its own, and an offset on each time."""
        name = self.timezone or default
        zone = find_zone(name)
        times = {
            field: in_zone(time, zone)
            for field in ("at", "not_before", "not_after")
            if (time := getattr(self, field))
        }
        return self.model_copy(update={"timezone": name, **times})

    def schedule(self, *, anchor: datetime | None) -> Schedule:
        """`anchor` is where `every` starts to count, unless `not_before` says so."""
        cron = _expressions(self.cron)
        return _shared_schedule(
            timezone=self.timezone or "UTC",
            cron=cron,
            both_days=self.cron_days is CronDays.BOTH,
            # Left out unless H needs it, so that jobs with the same times have equal schedules.
            seed=getattr(self, "name", None) or "" if any(map(uses_hash, cron)) else "",
            every=self.every,
            anchor=self.not_before or (anchor and anchor + self.every) if self.every else None,
            at=self.at,
            not_before=self.not_before,
            not_after=self.not_after,
        )


class _Identity(Input):
    name: Name = Field(examples=["nightly-backup"])
    """Unique, in any language."""
    description: Prose | None = None
    tags: Several[Name] = Field(default_factory=list)
    sort_order: Integer = 0
    """A lower number lists and starts first."""


class JobDefinition(Timing, _Identity):
    enabled: bool = True
    """A paused job has no due times."""
    after: Several[Name] = Field(default_factory=list)
    """Start each time that a run of one of these jobs succeeds."""
    after_failure: Several[Name] = Field(default_factory=list)
    """Start each time that a run of one of these jobs has failed and has no retry left."""
    blackouts: Several[Key] = Field(default_factory=list)
    """Names of calendars. A due time inside one is skipped."""

    script_type: Annotated[Name, when_new(str.lower), when_new(still_short)] = "shell"
    """shell, python, callable, http, sql, celery, or one from `interpreters` or a plug-in."""
    script: Script = Field(examples=["pg_dump shop > /backups/shop.sql"])
    python: Line | None = None
    """The interpreter of a python or callable job. The default is the service's."""
    setup: Annotated[Line, when_new(parse_function)] | None = None
    """A function to call once before a callable, such as django:setup."""
    args: PlainJson[list[Any]] = Field(default_factory=list)
    kwargs: PlainJson[dict[str, Any]] = Field(default_factory=dict)
    reuse_process: bool = False
    """Call a callable in a warm process."""
    queue: Line | None = None
    """The queue of a celery job."""

    env: Variables = Field(default_factory=dict)
    inherit_env: Several[VariableName] = Field(default_factory=list)
    """Variables to take from the service's environment."""
    params: Variables = Field(default_factory=dict)
    """Variables with defaults that a manual start may override."""
    secrets: Several[VariableName] = Field(default_factory=list)
    """Names of stored secrets, which arrive as variables."""
    stdin: Script | None = None
    workdir: Line | None = None
    user: Name | None = None

    timeout: PositiveDuration | None = None
    """For each attempt: TERM to its process group, then KILL after `stop_grace`."""
    stop_grace: Duration = timedelta(seconds=10)
    success_codes: Annotated[
        list[Annotated[int, Field(ge=0, le=255), WHOLE]], Field(min_length=1, max_length=256)
    ] = Field(default_factory=lambda: [0])
    retry: Retry = Retry()
    overlap: Overlap = Overlap.SKIP
    """What happens to a due time while the job is still active."""
    catch_up: CatchUp = CatchUp.LATEST
    """Which due times to run after downtime."""
    catch_up_window: Duration = timedelta(hours=24)
    on_shutdown: OnShutdown = OnShutdown.STOP

    target: Annotated[Line, when_new(_names_nodes)] = EVERY_NODE
    """Node names or labels, comma-separated."""
    run_on: RunOn = RunOn.ONE
    tasks: Annotated[int, Field(ge=1, le=limits.TASKS), WHOLE] = 1
    """How many indexed tasks a run has."""
    together: bool = False
    """The tasks start, stop and retry as one, and learn each other's addresses."""
    pool: Key | None = None
    """A named limit shared between jobs."""

    alerts: Alerts | None = None
    """Whom to tell, and of what. Without it, failures go to the default channels."""
    keep_output: bool = True
    keep_children: bool = False
    """Leave alone the processes that the script started, once it has exited."""
    annotations: Annotated[dict[Name, Value], Field(max_length=limits.LIST_ITEMS)] = Field(
        default_factory=dict
    )
    """Notes for other programs. The service stores them and does not read them."""

    @field_validator("script")
    @classmethod
    def _script_fits_its_type(cls, script: str, info: ValidationInfo) -> str:
        if info.context is NEW_INPUT and (
            built_in := BUILT_IN.get(info.data.get("script_type", ""))
        ):
            if not script.strip():
                raise BadValueError(refusals.EMPTY)
            built_in.check_script(script)
        return script

    def contradictions(self) -> Iterator[Problem]:
        yield from super().contradictions()
        if self.run_on is RunOn.EACH and (self.tasks > 1 or self.together):
            yield Problem(
                message(
                    "tasks_on_each_node",
                    "run_on: each makes one task per node, so it excludes tasks and together.",
                ),
                "tasks",
            )
        if self.reuse_process and (self.stdin is not None or self.keep_children):
            yield Problem(
                message(
                    "warm_process_is_shared",
                    "reuse_process shares a process, so it excludes stdin and keep_children.",
                ),
                "reuse_process",
            )
        built_in = BUILT_IN.get(self.script_type)
        for field in _FIELDS_OF_SOME_TYPES:
            if built_in and getattr(self, field) and field not in built_in.own_fields:
                yield Problem(
                    message(
                        "field_of_another_type",
                        "This field has no meaning for the script type {script_type}.",
                        script_type=self.script_type,
                    ),
                    field,
                )
        if self.alerts and self.alerts.on_output and not self.keep_output:
            yield Problem(
                message("output_not_kept", "An alert on output needs keep_output."),
                "alerts.on_output",
            )
        for name in self.params.keys() & self.secrets:
            yield Problem(
                message(
                    "param_is_a_secret",
                    "“{name}” cannot be both a parameter and a secret.",
                    name=excerpt(name),
                ),
                "params",
            )

    def defines_the_same(self, other: "JobDefinition") -> bool:
        """Whatever further fields a subclass gives either of them."""
        return all(getattr(self, name) == getattr(other, name) for name in DEFINITION_FIELDS)

    def to_data(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as JSON data."""
        return self.model_dump(mode="json", include=DEFINITION_FIELDS, exclude_defaults=True)


DEFINITION_FIELDS = set(JobDefinition.model_fields)


def in_zone(time: datetime, zone: ZoneInfo) -> datetime:
    """`time` with a fixed offset, read as a wall-clock time of `zone` if it had none."""
    if time.tzinfo:
        return time
    local = first_instant(time, zone).astimezone(zone)
    return local.astimezone(timezone(local.utcoffset() or timedelta()))


def _expressions(cron: str | list[str] | None) -> tuple[str, ...]:
    return (cron,) if isinstance(cron, str) else tuple(cron or ())
