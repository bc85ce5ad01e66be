"""A job as Fess describes it, in its API and its backups, and what that means in our fields."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    StringConstraints,
    model_validator,
)

from jobs.errors import BadValueError
from jobs.formats.fess.cron import from_cron4j, to_cron4j
from jobs.model import limits
from jobs.model.definition import JobDefinition
from jobs.model.fields import Integer, Line, Name, Script, when_new
from jobs.model.policies import CatchUp, CronDays, RunOn

CRAWLER_POOL = "crawler"
CRAWLER_LIMIT = limits.INTEGER
"""Fess, too, has no limit on crawls until someone sets job.max.crawler.processes."""

_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)
_WRITTEN_CRON = "fess.cron_expression"


def to_fess_time(time: datetime) -> int:
    return (time - _EPOCH) // _MILLISECOND


def from_fess_time(milliseconds: int) -> datetime:
    return _EPOCH + milliseconds * _MILLISECOND


def _blank_is_false(value: object) -> object:
    return value.strip() or False if isinstance(value, str) else value


def _translatable(expression: str) -> str:
    from_cron4j(expression)
    return expression


Flag = Annotated[
    bool,
    BeforeValidator(_blank_is_false),
    PlainSerializer(lambda flag: "true" if flag else "false", return_type=str, when_used="json"),
]


class FessRecord(BaseModel):
    """A record from a client or a backup. Unknown fields are ignored, and null means absent."""

    model_config = ConfigDict(extra="ignore", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: object) -> object:
        if isinstance(data, dict):
            return {name: value for name, value in data.items() if value is not None}
        return data


class FessJob(FessRecord):
    name: Name
    target: Line
    script_type: Annotated[Name, when_new(str.lower)]
    sort_order: Integer
    cron_expression: Annotated[
        str, StringConstraints(max_length=limits.CRON_LENGTH), when_new(_translatable)
    ] = ""
    script_data: Script = ""
    available: Flag = False
    job_logging: Flag = False
    crawler: Flag = False

    @classmethod
    def of(cls, job: JobDefinition) -> "FessJob":
        return cls.model_construct(
            name=job.name,
            target=job.target,
            script_type=job.script_type,
            sort_order=job.sort_order,
            cron_expression=_cron_expression(job),
            script_data=job.script,
            available=job.enabled,
            job_logging=job.keep_output,
            crawler=job.pool == CRAWLER_POOL,
        )

    def as_new_job(self) -> dict[str, Any]:
        """Return the fields of a job that behaves as this one does in Fess."""
        fields = {
            **self._plain_fields(),
            **self._cron_fields(annotations={}),
            "run_on": RunOn.EACH.value,
            "catch_up": CatchUp.NONE.value,
        }
        return {name: value for name, value in fields.items() if value is not None}

    def as_change_to(self, job: JobDefinition) -> dict[str, Any]:
        """Return only the fields that differ from the job as Fess shows it, so the rest stay."""
        shown = FessJob.of(job)
        before = shown._plain_fields()
        patch = {name: new for name, new in self._plain_fields().items() if new != before[name]}
        if self.cron_expression != shown.cron_expression:
            patch |= self._cron_fields(job.annotations)
        return patch

    def _plain_fields(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "sort_order": self.sort_order,
            "enabled": self.available,
            "script_type": self.script_type,
            "script": self.script_data,
            "target": self.target,
            "pool": CRAWLER_POOL if self.crawler else None,
            "keep_output": self.job_logging,
        }

    def _cron_fields(self, annotations: Mapping[str, str]) -> dict[str, Any]:
        fields = from_cron4j(self.cron_expression)
        notes = {name: text for name, text in annotations.items() if name != _WRITTEN_CRON}
        if self.cron_expression.strip() and self.cron_expression != fields["cron"]:
            notes[_WRITTEN_CRON] = self.cron_expression
        return {**fields, "annotations": notes or None}


def _cron_expression(job: JobDefinition) -> str:
    """Return the expression as a client wrote it, unless the schedule has changed since."""
    written = job.annotations.get(_WRITTEN_CRON, "")
    # The annotation may be invalid, since anyone who may edit the job may edit it.
    with suppress(BadValueError):
        meant = from_cron4j(written)
        if (job.cron, job.cron_days) == (meant["cron"], meant["cron_days"] or CronDays.EITHER):
            return written
    return to_cron4j(job)
