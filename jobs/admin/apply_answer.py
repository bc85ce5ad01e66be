"""Puts what an apply changes into its answer, with the warnings about each job."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any

from jobs.admin import served_warnings
from jobs.admin.job_plan import JobPlan
from jobs.admin.job_warnings import JobWarnings
from jobs.admin.resource_plan import ResourcePlan
from jobs.errors import BadValueError
from jobs.messages import Message
from jobs.model.base import Notice
from jobs.model.calendars import Blackouts
from jobs.model.history import differences
from jobs.model.job_set import Action, ApplyRequest, ApplyResult, FieldChange, JobChange
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.job_rules import JobRules
from jobs.rules.reasons import KEPT_FOR_CALLS
from jobs.rules.stored_job import StoredJob
from jobs.settings import Settings
from jobs.store.catalog import calendars
from jobs.store.db.transaction import Transaction

_TIMES_SHOWN = 3


class ApplyAnswer:
    """Reads what it needs before the plan is saved. The slow wording then needs no transaction."""

    def __init__(
        self,
        tx: Transaction,
        request: ApplyRequest,
        plan: JobPlan,
        resources: ResourcePlan,
        settings: Settings,
    ) -> None:
        self._request, self._plan, self._resources = request, plan, resources
        listed = [*plan.changes.saved, *(new for _, new in plan.adopted)]
        self._warnings = JobWarnings(tx, listed, settings, resources.will_have("secrets"))
        self._follower_warnings = {
            old.id: served_warnings.of_follower(tx, old) for old, _ in plan.followers
        }
        moving = (job for pair in plan.changes.revised for job in pair if job.rules.moves_times)
        self._calendars = calendars.by_name(
            tx, {name for job in moving for name in job.rules.blackouts}
        )

    def result(self, doubts: Mapping[str, Message]) -> ApplyResult:
        plan, warnings = self._plan, self._warnings
        worded: dict[str, Notice] = {}

        def notice(warning: Message) -> Notice:
            # Thousands of jobs may have the same warning, and it is slow to put into words.
            if (key := repr(warning)) not in worded:
                worded[key] = Notice.of(warning)
            return worded[key]

        def notices(job: StoredJob, *, times_are_new: bool = True) -> list[Notice]:
            of_schedule = warnings.of_schedule(job) if times_are_new else []
            if job.pause and job.pause.reason == KEPT_FOR_CALLS:
                return [notice(KEPT_FOR_CALLS)]
            of_line = [doubts[job.name]] if job.name in doubts else []
            return [notice(each) for each in (*of_line, *of_schedule, *warnings.of_running(job))]

        @cache
        def next_times(rules: JobRules, enabled: bool, is_new: bool) -> list[datetime]:
            known = {**self._calendars, **(self._request.calendars if is_new else {})}
            return _next_times(rules, known, plan.now) if enabled else []

        changes = [
            JobChange(name=job.name, team=job.team, action=Action.CREATE, warnings=notices(job))
            for job in plan.changes.created
        ]
        for old, new in (*plan.changes.revised, *plan.adopted):
            fields = differences(old.definition, new.definition)
            if old.unreadable and not new.unreadable:
                cause = str(old.unreadable.cause)
                fields.append(FieldChange(field="unreadable", before=cause, after=None))
            if old.source != new.source:
                fields.append(FieldChange(field="source", before=old.source, after=new.source))
            moved: dict[str, Any] = {}
            if not new.has_times_of(old):
                moved["next_before"] = next_times(old.rules, old.definition.enabled, False)
                moved["next_after"] = next_times(new.rules, new.definition.enabled, True)
            found = notices(new, times_are_new=bool(moved)) + self._follower_warnings.get(
                new.id, []
            )
            changes.append(
                JobChange(
                    name=new.name,
                    team=new.team,
                    action=Action.UPDATE,
                    fields=fields,
                    warnings=found,
                    **moved,
                )
            )
        changes += [
            JobChange(name=job.name, team=job.team, action=Action.REMOVE)
            for job in plan.changes.removed
        ]
        return ApplyResult(
            changes=changes,
            unchanged=plan.unchanged,
            pools=plan.pools,
            resources=self._resources.changes,
            warnings=self._resources.warnings,
            dry_run=self._request.dry_run,
            version=plan.version if self._request.dry_run else None,
        )


def _next_times(rules: JobRules, known: Mapping[str, Blackouts], now: datetime) -> list[datetime]:
    try:
        times = islice(JobBlackouts.of(rules, known).times.times_after(now), _TIMES_SHOWN)
        return [time.astimezone(rules.schedule.zone) for time in times]
    except BadValueError:  # This apply is mending it.
        return []
