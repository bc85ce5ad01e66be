"""Reads the scheduled jobs of a Fess backup."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from jobs.errors import BadValueError, InvalidInputError, Problem
from jobs.formats.fess.backup import Record, records_in
from jobs.formats.fess.job import CRAWLER_LIMIT, CRAWLER_POOL, FessJob, from_fess_time
from jobs.formats.job_file import ReadOptions
from jobs.formats.parsed_file import Document, ParsedFile, locator_by_job
from jobs.formats.sizes import check_job_count
from jobs.messages import excerpt, message, plural
from jobs.model import limits
from jobs.model.fields import WHOLE, Name
from jobs.model.policies import RunOn
from jobs.model.pydantic_errors import MOST_PROBLEMS
from jobs.model.script_fields import EVERY_NODE
from jobs.model.validation import validated

_TOKEN_SECRET = "FESS_TOKEN"
_BASE_URL = re.compile(r"(?i:https?)://[^\s/?#@]+(?:/[^\s?#]*)?")
_DEFAULTS = {"target": EVERY_NODE, "scriptType": "groovy", "sortOrder": 0}
_FESS_LANGUAGES = ("groovy", "javascript")
# Fess hands each script a `container` and an `executor`, and lets it use its own classes.
_CALL_INTO_FESS = re.compile(
    r"(?<![\w./-])(?:container|executor)\s*+\??\.\s*+\w|\(executor\)|\borg\.codelibs\."
)
_NEEDS_FESS = message(
    "fess_script_needs_fess",
    "The script calls into Fess and runs nowhere else, so the job is paused. "
    "Give --fess-url to have it started in Fess instead.",
)

Milliseconds = Annotated[int, Field(ge=0, le=10**13), WHOLE]


class _SavedJob(FessJob):
    model_config = ConfigDict(alias_generator=to_camel)

    id: Name = Field(alias="_id")
    created_by: Name | None = None
    created_time: Milliseconds | None = None
    updated_by: Name | None = None
    updated_time: Milliseconds | None = None

    @property
    def needs_fess(self) -> bool:
        return self.script_type in _FESS_LANGUAGES and bool(
            _CALL_INTO_FESS.search(self.script_data)
        )

    def history(self) -> dict[str, str]:
        authors = {"created_by": self.created_by, "updated_by": self.updated_by}
        times = {"created_at": self.created_time, "updated_at": self.updated_time}
        return {field: name for field, name in authors.items() if name} | {
            field: from_fess_time(time).isoformat()
            for field, time in times.items()
            if time is not None
        }


def read_fess_backup(document: Document, options: ReadOptions) -> ParsedFile:
    if options.fess_url is not None and not _BASE_URL.fullmatch(options.fess_url):
        raise BadValueError(
            message(
                "bad_fess_url",
                "Write --fess-url like https://search.example.com, with no password or query.",
            )
        )
    records, skipped = [], 0
    for record in records_in(document.text):
        if _is_job(record):
            records.append(record)
            check_job_count(len(records))
        else:
            skipped += 1
    saved = _validated_jobs(records)

    jobs, warnings = [], list(_backup_warnings(saved, skipped, options))
    for record, job, name in zip(records, saved, _distinct_names(saved), strict=True):
        entry = _entry(job, options) | {"name": name}
        warnings += [replace(each, line=record.line) for each in _job_warnings(job, entry)]
        jobs.append(entry)
    pool = {"limit": CRAWLER_LIMIT, "if_missing": True}
    pools = {CRAWLER_POOL: pool} if any(job.crawler for job in saved) else {}
    locate = locator_by_job([record.line for record in records])
    return ParsedFile({"jobs": jobs, "pools": pools}, locate, warnings=warnings)


def _is_job(record: Record) -> bool:
    """Recognise a job by its fields, since a download through the API does not name the index."""
    keys = record.fields.keys()
    scripted = keys & {"cronExpression", "jobLogging", "scriptData"}
    return "jobName" not in keys and (bool(scripted) or keys >= {"scriptType", "target"})


def _validated_jobs(records: Sequence[Record]) -> list[_SavedJob]:
    jobs: list[_SavedJob] = []
    errors: list[Problem] = []
    for record in records:
        given = {name: value for name, value in record.fields.items() if not _is_blank(value)}
        try:
            jobs.append(validated(_SavedJob, _DEFAULTS | given | {"_id": record.id}))
        except InvalidInputError as error:
            errors += [replace(problem, line=record.line) for problem in error.problems]
            if len(errors) >= MOST_PROBLEMS:
                break
    if errors:
        raise InvalidInputError(errors)
    return jobs


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _entry(job: _SavedJob, options: ReadOptions) -> dict[str, Any]:
    # Fess draws its ids at random, and ours cannot begin with a dash.
    entry = job.as_new_job() | job.history() | {"id": re.sub("^-", "_-", job.id)}
    if options.timezone:
        entry["timezone"] = options.timezone
    if not job.needs_fess:
        return entry
    if options.fess_url is None:
        return entry | {"enabled": False, "pause_reason": str(_NEEDS_FESS)}
    url = f"{options.fess_url.rstrip('/')}/api/admin/scheduler/{quote(job.id, safe='')}/start"
    return entry | {
        "script_type": "http",
        "script": f"PUT {url}\nAuthorization: Bearer ${{{_TOKEN_SECRET}}}\n",
        "secrets": [_TOKEN_SECRET],
        "timeout": "1m",
        # Fess can refuse a request with HTTP 200, as it does when the token has expired.
        "expect_response": {"json": {"response.status": 0}},
        # The job's own target names nodes of Fess, not ours.
        "target": EVERY_NODE,
        "run_on": RunOn.ONE.value,
    }


def _distinct_names(jobs: Sequence[_SavedJob]) -> list[str]:
    """Number the jobs that share a name. The oldest keeps it, whatever the backup's order."""
    names = [job.name for job in jobs]
    reserved, seen = set(names), set()
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for index, job in sorted(enumerate(jobs), key=lambda each: _age_order(each[1])):
        if job.name in seen:
            stem = job.name[: limits.NAME_LENGTH - len(f" ({limits.JOBS_PER_APPLY})")]
            candidates = (f"{stem} ({number})" for number in numbers[stem])
            names[index] = next(name for name in candidates if name not in reserved)
        seen.add(job.name)
    return names


def _age_order(job: _SavedJob) -> tuple[int, str]:
    return job.created_time or 0, job.id


def _job_warnings(job: _SavedJob, entry: dict[str, Any]) -> Iterator[Problem]:
    for field in ("name", "id"):
        if entry[field] != getattr(job, field):
            changed = message(
                "fess_value_changed",
                "“{old}” is taken or not allowed here, so it becomes “{new}”.",
                old=excerpt(getattr(job, field)),
                new=excerpt(entry[field]),
            )
            yield Problem(changed, field)
    if "pause_reason" in entry:
        yield Problem(_NEEDS_FESS, excerpt(entry["name"]))


def _backup_warnings(
    jobs: Sequence[_SavedJob], skipped: int, options: ReadOptions
) -> Iterator[Problem]:
    if skipped:
        yield Problem(
            plural(
                "fess_records_skipped",
                "Skipped {count} record that is not a scheduled job.",
                "Skipped {count} records that are not scheduled jobs.",
                count=skipped,
            )
        )
    if options.fess_url and any(job.needs_fess for job in jobs):
        yield Problem(
            message(
                "fess_takeover",
                "Store an access token of Fess as the secret {name}. Then clear the schedules of "
                "these jobs in Fess, or they will be started twice.",
                name=_TOKEN_SECRET,
            )
        )
    if not options.timezone and any(job.cron_expression for job in jobs):
        yield Problem(
            message(
                "fess_has_no_zone",
                "A backup names no time zone, so these jobs get the service's. "
                "If Fess ran in another, convert the backup with --timezone.",
            )
        )
