"""What a run keeps of its job's steps. It goes on by this, whatever becomes of the job."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Self

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, with_config

from jobs.errors import BadValueError
from jobs.model import limits, refusals
from jobs.model.definition import JobDefinition
from jobs.model.fields import Integer
from jobs.model.script_fields import required_labels
from jobs.model.step import Step, When
from jobs.model.step_graph import in_order, source_of


@with_config(extra="forbid")
@dataclass(frozen=True)
class StepRules:
    """The part of a step that decides when its attempts are created, and where they wait."""

    name: str
    needs: tuple[str, ...] = ()
    when: When = When.SUCCESS
    for_each: tuple[str, str] | None = None
    """The names of a step and of its value."""
    approval: bool = False
    description: str | None = None
    """Only an approval keeps it, for the person who must answer."""
    tasks: Annotated[int, Field(ge=0, le=limits.TASKS)] = 1
    """A step that is only an approval has none."""
    labels: tuple[str, ...] = ()
    pool: str | None = None

    @classmethod
    def of(cls, job: JobDefinition) -> tuple[Self, ...]:
        return tuple(cls._of_step(job, step) for step in in_order(job.steps))

    @classmethod
    def _of_step(cls, job: JobDefinition, step: Step) -> Self:
        names = [each.name for each in job.steps]
        return cls(
            name=step.name,
            needs=tuple(dict.fromkeys(step.needs)),
            when=step.when,
            for_each=source_of(step.for_each, names) if step.for_each else None,
            approval=step.approval,
            description=step.description if step.approval else None,
            tasks=(step.tasks or job.tasks) if job.as_step(step).script else 0,
            labels=required_labels(step.target or job.target),
            pool=step.pool or job.pool,
        )


def _each_after_its_needs(steps: Sequence[StepRules]) -> Sequence[StepRules]:
    """A damaged step could otherwise wait for ever."""
    seen: set[str] = set()
    for step in steps:
        if step.name in seen or not seen.issuperset(step.needs):
            raise BadValueError(refusals.INVALID_VALUE)
        seen.add(step.name)
    return steps


OrderedSteps = Annotated[tuple[StepRules, ...], AfterValidator(_each_after_its_needs)]


@with_config(extra="forbid")
@dataclass(frozen=True)
class Workflow:
    steps: Annotated[OrderedSteps, Field(min_length=1)]
    sort_order: Integer = 0
    waits_for_earlier_runs: bool = False
    node: str | None = None
    """The node that the run is tied to. That holds for the steps that have the job's `labels`."""
    labels: tuple[str, ...] = ()
    is_call: bool = False


_JSON = TypeAdapter(Workflow)


@lru_cache(maxsize=256)
def write_workflow(workflow: Workflow) -> str:
    return _JSON.dump_json(workflow, exclude_defaults=True).decode()


@lru_cache(maxsize=256)
def read_workflow(text: str) -> Workflow | None:
    """Return None if the text is damaged."""
    try:
        return _JSON.validate_json(text)
    except ValidationError:
        return None
