"""What a person writes to define a job: the same fields in a file, the API and the client."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any

from pydantic import (
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from jobs.errors import BadValueError, Problem
from jobs.messages import Message, excerpt, message
from jobs.model import limits, refusals
from jobs.model.alerts import Alerts
from jobs.model.base import Input
from jobs.model.expected_response import ExpectedResponse
from jobs.model.fields import (
    NEW_INPUT,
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
)
from jobs.model.policies import CatchUp, OnShutdown, Overlap, Retry, RunOn
from jobs.model.reports import ExpectedValue
from jobs.model.script_fields import (
    EVERY_NODE,
    ExitCodes,
    FunctionName,
    Niceness,
    ScriptTypeName,
    Target,
    TaskCount,
)
from jobs.model.sizes import Size
from jobs.model.step import Step
from jobs.model.step_graph import graph_problems
from jobs.model.timing import Timing
from jobs.scripts import external
from jobs.scripts.built_in import BUILT_IN

_FIELDS_OF_SOME_TYPES = dict.fromkeys(
    name for each in BUILT_IN.values() for name in each.own_fields
)


class _Identity(Input):
    name: Name = Field(examples=["nightly-backup"])
    """A unique name, which may be in any language."""
    description: Prose | None = None
    tags: Several[Name] = Field(default_factory=list)
    team: Key | None = None
    """The team whose secrets, channels and Unix user it has."""
    sort_order: Integer = 0
    """A job with a lower number is listed first and starts first."""


def _script_is_optional(schema: dict[str, Any]) -> None:
    schema["required"].remove("script")


class JobDefinition(Timing, _Identity):
    model_config = ConfigDict(json_schema_extra=_script_is_optional)

    enabled: bool = True
    """A paused job has no due times."""
    after: Several[Name] = Field(default_factory=list)
    """Start each time that a run of one of these jobs succeeds."""
    after_failure: Several[Name] = Field(default_factory=list)
    """Start each time that a run of one of these jobs has failed and has no retry left."""
    blackouts: Several[Key] = Field(default_factory=list)
    """Names of calendars. `on_blackout` says what becomes of a due time inside one."""

    steps: list[Step] = Field(default_factory=list, max_length=limits.STEPS)
    """They make the job a workflow. The job's own fields are then the defaults of its steps."""
    script_type: ScriptTypeName = "shell"
    """The name of a built-in type, such as shell or python, of an interpreter, or of a plug-in."""
    script: Script = Field(examples=["pg_dump shop > /backups/shop.sql"])
    """A job needs one, unless it has steps or is external."""
    python: Line | None = None
    """The interpreter of a python or callable job. The default is the service's."""
    setup: FunctionName | None = None
    """A function to call once before a callable, such as django:setup."""
    args: PlainJson[list[Any]] = Field(default_factory=list)
    kwargs: PlainJson[dict[str, Any]] = Field(default_factory=dict)
    takes_arguments: bool = False
    """A call may bring args and kwargs of its own. Any operator can then choose them."""
    reuse_process: bool = False
    """Call a callable in a warm process."""
    queue: Line | None = None
    """The queue of a celery job."""
    expect_response: ExpectedResponse | None = None
    """What the response to an http job must be like. Without it, any 2xx status is success."""
    grace: PositiveDuration | None = None
    """How long after its due time an external job's ping may come. The default is an hour."""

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
    run_timeout: PositiveDuration | None = None
    """How long a whole run may take from its start, with all its steps, retries and waits."""
    stop_grace: Duration = timedelta(seconds=10)
    memory_limit: Size | None = None
    """An attempt whose processes use more memory than this is killed, and fails."""
    nice: Niceness = 0
    """How far the script gives way to other processes, as with nice(1)."""
    success_codes: ExitCodes = Field(default_factory=lambda: [0])
    retry: Retry = Retry()
    overlap: Overlap = Overlap.SKIP
    """What happens to a due time while the job is still active."""
    catch_up: CatchUp = CatchUp.LATEST
    """Which due times to run after downtime."""
    catch_up_window: Duration = timedelta(hours=24)
    on_shutdown: OnShutdown = OnShutdown.STOP
    survive_restart: bool = False
    """The script goes on while the service restarts, and the next service takes it over."""

    target: Target = EVERY_NODE
    """Node names or labels, comma-separated."""
    run_on: RunOn = RunOn.ONE
    tasks: TaskCount = 1
    """How many indexed tasks a run has."""
    together: bool = False
    """The tasks start, stop and retry as one, and learn each other's addresses."""
    pool: Key | None = None
    """A named limit shared between jobs."""

    alerts: Alerts | None = None
    """Whom to tell, and of what. Without it, failures go to the default channels."""
    expect: dict[Name, ExpectedValue] = Field(default_factory=dict, max_length=limits.LIST_ITEMS)
    """What the numbers that a run reports should be like. A miss raises an alert."""
    keep_for: PositiveDuration | None = None
    """How long its runs are kept, in place of the service's retention."""
    keep_output: bool = True
    keep_children: bool = False
    """Leave alone the processes that the script started, once it has exited."""
    annotations: Annotated[dict[Name, Value], Field(max_length=limits.LIST_ITEMS)] = Field(
        default_factory=dict
    )
    """Notes for other programs. The service stores them and does not read them."""

    @model_validator(mode="before")
    @classmethod
    def _some_need_no_script(cls, data: object) -> object:
        if not isinstance(data, dict) or data.get("script") is not None:
            return data
        is_external = str(data.get("script_type")).lower() == external.NAME
        return data | {"script": ""} if data.get("steps") or is_external else data

    @field_validator("script")
    @classmethod
    def _script_fits_its_type(cls, script: str, info: ValidationInfo) -> str:
        # Steps that are not valid are missing from the data, and have their own errors.
        if info.context is NEW_INPUT and info.data.get("steps") == []:
            _check_script(script, info.data.get("script_type", ""))
        return script

    @property
    def is_external(self) -> bool:
        return self.script_type == external.NAME

    def for_step(self, name: str | None) -> "JobDefinition | None":
        """Return the job as one of its steps runs it, or None if it has no such step."""
        if name is None:
            return None if self.steps else self
        return next((self.as_step(step) for step in self.steps if step.name == name), None)

    def scripts(self) -> "list[JobDefinition]":
        """Return a definition without steps for each script that the job can run."""
        if not self.steps:
            return [] if self.is_external else [self]
        return [job for job in map(self.as_step, self.steps) if job.script]

    def as_step(self, step: Step) -> "JobDefinition":
        """Return the job with the step's fields laid over its own."""
        fields = step.overrides()
        if built_in := BUILT_IN.get(step.script_type or self.script_type):
            # A default such as `python` is meant only for the steps whose type has that field.
            fields = {
                name: JobDefinition.model_fields[name].get_default(call_default_factory=True)
                for name in _FIELDS_OF_SOME_TYPES
                if name not in built_in.own_fields
            } | fields
        return self.model_copy(update=fields | {"steps": [], "env": self.env | (step.env or {})})

    def contradictions(self) -> Iterator[Problem]:
        yield from super().contradictions()
        if self.is_external:
            yield from self._external_contradictions()
        else:
            yield from (
                self._workflow_contradictions() if self.steps else self._script_contradictions()
            )
        if self.alerts and self.alerts.on_output and not self.keep_output:
            yield Problem(
                message("output_not_kept", "An alert on output needs keep_output."),
                "alerts.on_output",
            )

    def _external_contradictions(self) -> Iterator[Problem]:
        """Those that only shape a process are left alone, since a file's defaults may set them."""
        for field in ("steps", "tasks", "together", "run_on", "takes_arguments"):
            if getattr(self, field) != JobDefinition.model_fields[field].get_default(
                call_default_factory=True
            ):
                yield Problem(_not_of_type(self.script_type), field)

    def _workflow_contradictions(self) -> Iterator[Problem]:
        if self.together or self.run_on is RunOn.EACH:
            yield Problem(
                message("not_with_steps", "A job with steps cannot have together or run_on: each."),
                "together" if self.together else "run_on",
            )
            return
        if self.takes_arguments:
            refusal = message(
                "arguments_with_steps", "A job with steps takes no arguments. Use params."
            )
            yield Problem(refusal, "takes_arguments")
            return
        yield from graph_problems(self.steps)
        for index, step in enumerate(self.steps):
            job, place = self.as_step(step), f"steps.{index}"
            try:
                if job.is_external:
                    raise BadValueError(external.RUNS_ELSEWHERE)
                if job.script:
                    _check_script(job.script, job.script_type)
                elif step.for_each or not step.approval:
                    raise BadValueError(refusals.REQUIRED)
            except BadValueError as error:
                yield Problem(error.message, f"{place}.script")
            for problem in job._script_contradictions():
                yield Problem(problem.message, f"{place}.{problem.field}")

    def _script_contradictions(self) -> Iterator[Problem]:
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
                yield Problem(_not_of_type(self.script_type), field)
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
        data = self.model_dump(mode="json", include=DEFINITION_FIELDS, exclude_defaults=True)
        if self.steps:  # They come last, since the other fields are their defaults.
            data["steps"] = data.pop("steps")
        if not self.script and (self.steps or self.is_external):
            del data["script"]
        return data


def _not_of_type(script_type: str) -> Message:
    return message(
        "field_of_another_type",
        "This field has no meaning for the script type {script_type}.",
        script_type=script_type,
    )


def _check_script(script: str, script_type: str) -> None:
    if script_type != external.NAME and (built_in := BUILT_IN.get(script_type)):
        if not script.strip():
            raise BadValueError(refusals.EMPTY)
        built_in.check_script(script)


DEFINITION_FIELDS = set(JobDefinition.model_fields)
