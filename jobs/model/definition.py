"""What a person writes to define a job: the same fields in a file, the API and the client."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any

from pydantic import (
    Field,
    ValidationInfo,
    field_validator,
)

from jobs.errors import BadValueError, Problem
from jobs.messages import excerpt, message
from jobs.model import limits, refusals
from jobs.model.alerts import Alerts
from jobs.model.base import Input
from jobs.model.expected_response import ExpectedResponse
from jobs.model.fields import (
    NEW_INPUT,
    WHOLE,
    Duration,
    Integer,
    Key,
    Line,
    Name,
    PlainJson,
    PositiveDuration,
    Prose,
    Script,
    Several,
    Value,
    VariableName,
    Variables,
    still_short,
    when_new,
)
from jobs.model.policies import CatchUp, OnShutdown, Overlap, Retry, RunOn
from jobs.model.reports import ExpectedValue
from jobs.model.sizes import Size
from jobs.model.timing import Timing
from jobs.scripts.built_in import BUILT_IN
from jobs.scripts.callable import parse_function

EVERY_NODE = "all"

_FIELDS_OF_SOME_TYPES = dict.fromkeys(
    name for each in BUILT_IN.values() for name in each.own_fields
)


def _names_nodes(target: str) -> str:
    if not target_labels(target):
        raise BadValueError(refusals.EMPTY)
    return target


def target_labels(target: str) -> list[str]:
    return [label for part in target.split(",") if (label := part.strip().lower())]


class _Identity(Input):
    name: Name = Field(examples=["nightly-backup"])
    """A unique name, which may be in any language."""
    description: Prose | None = None
    tags: Several[Name] = Field(default_factory=list)
    sort_order: Integer = 0
    """A job with a lower number is listed first and starts first."""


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
    """The name of a built-in type, such as shell or python, of an interpreter, or of a plug-in."""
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
    expect_response: ExpectedResponse | None = None
    """What the response to an http job must be like. Without it, any 2xx status is success."""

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
    """How long an attempt may run. Its processes then get TERM, and KILL after `stop_grace`."""
    stop_grace: Duration = timedelta(seconds=10)
    memory_limit: Size | None = None
    """An attempt whose processes use more memory than this is killed, and fails."""
    nice: Annotated[int, Field(ge=0, le=19), WHOLE] = 0
    """How far the script gives way to other processes, as with nice(1)."""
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
    survive_restart: bool = False
    """The script goes on while the service restarts, and the next service takes it over."""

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
    expect: dict[Name, ExpectedValue] = Field(default_factory=dict, max_length=limits.LIST_ITEMS)
    """What the numbers that a run reports should be like. A miss raises an alert."""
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
        if self.reuse_process and self.survive_restart:
            yield Problem(
                message(
                    "warm_process_cannot_survive",
                    "A warm process ends with the service, so reuse_process excludes "
                    "survive_restart.",
                ),
                "survive_restart",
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
        """Return whether the definitions are equal, ignoring the fields that a subclass adds."""
        return all(getattr(self, name) == getattr(other, name) for name in DEFINITION_FIELDS)

    def to_data(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults, as JSON data."""
        return self.model_dump(mode="json", include=DEFINITION_FIELDS, exclude_defaults=True)


DEFINITION_FIELDS = set(JobDefinition.model_fields)
