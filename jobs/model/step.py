"""One step of a workflow, as a person writes it."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializerFunctionWrapHandler, model_serializer

from jobs.errors import BadValueError
from jobs.messages import message
from jobs.model.base import Input
from jobs.model.expected_response import ExpectedResponse
from jobs.model.fields import (
    Duration,
    Key,
    Line,
    Name,
    PlainJson,
    PositiveDuration,
    Prose,
    Script,
    Several,
    VariableName,
    Variables,
    when_new,
)
from jobs.model.policies import OnShutdown, Retry
from jobs.model.script_fields import (
    ExitCodes,
    FunctionName,
    Niceness,
    ScriptTypeName,
    Target,
    TaskCount,
)
from jobs.model.sizes import Size


class When(StrEnum):
    SUCCESS = "success"
    FAILURE = "failure"
    ALWAYS = "always"


def _fits_a_path(name: str) -> str:
    if "/" in name:
        raise BadValueError(message("slash_in_step_name", "A step's name cannot hold a slash."))
    return name


BAD_FOR_EACH = message("bad_for_each", "Name a step and one of its values, like load.tables.")


def _no_list(value: object) -> object:
    if isinstance(value, list):
        raise BadValueError(BAD_FOR_EACH)
    return value


class _Position(Input):
    name: Annotated[Name, when_new(_fits_a_path)] = Field(examples=["load"])
    description: Prose | None = None
    needs: Several[Name] = Field(default_factory=list)
    """The steps that must have ended before this one starts."""
    when: When = When.SUCCESS
    """Whether it runs if no step before it has failed, if one has, or in both cases."""
    for_each: Annotated[Line | None, BeforeValidator(_no_list)] = Field(
        None, examples=["load.tables"]
    )
    """A list that an earlier step reports. Each item gets a task, which has it in JOB_ITEM."""
    approval: bool = False
    """The step waits until an operator approves it."""


class Step(_Position):
    """A field from `script_type` on means what it does in a job. Left out, it is the job's."""

    script_type: ScriptTypeName | None = None
    script: Script | None = None
    python: Line | None = None
    setup: FunctionName | None = None
    args: PlainJson[list[Any]] | None = None
    kwargs: PlainJson[dict[str, Any]] | None = None
    reuse_process: bool | None = None
    queue: Line | None = None
    expect_response: ExpectedResponse | None = None

    env: Variables | None = None
    """These are added to the job's variables."""
    inherit_env: Several[VariableName] | None = None
    secrets: Several[VariableName] | None = None
    stdin: Script | None = None
    workdir: Line | None = None
    user: Name | None = None

    timeout: PositiveDuration | None = None
    stop_grace: Duration | None = None
    memory_limit: Size | None = None
    nice: Niceness | None = None
    success_codes: ExitCodes | None = None
    retry: Retry | None = None
    on_shutdown: OnShutdown | None = None
    survive_restart: bool | None = None

    target: Target | None = None
    tasks: TaskCount | None = None
    pool: Key | None = None
    keep_output: bool | None = None
    keep_children: bool | None = None

    @model_serializer(mode="wrap")
    def _leave_out_what_is_not_given(  # type: ignore[no-untyped-def]
        self, write: SerializerFunctionWrapHandler
    ):  # With a return type, Pydantic would take that for the model's schema.
        return {name: value for name, value in write(self).items() if value is not None}

    def overrides(self) -> dict[str, Any]:
        """Return the job's fields that this step gives another value."""
        return {name: value for name in _OVERRIDABLE if (value := getattr(self, name)) is not None}


_OVERRIDABLE = [name for name in Step.model_fields if name not in _Position.model_fields]
