"""Starts, stops, pauses or resumes many jobs, and goes on past those that refuse."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from jobs.admin.jobs import JobAdmin
from jobs.admin.runs import RunAdmin
from jobs.errors import ConflictError, ForbiddenError, NotFoundError
from jobs.messages import Message, verbatim
from jobs.model import limits
from jobs.model.access import Actor, Role
from jobs.model.job import Job
from jobs.model.queries import JobQuery


class Action(StrEnum):
    START = "start"
    STOP = "stop"
    PAUSE = "pause"
    RESUME = "resume"


@dataclass
class Tally:
    changed: list[str] = field(default_factory=list)
    """The names of the jobs that it was done to."""
    unchanged: int = 0
    refusals: list[Message] = field(default_factory=list)


class SelectionAdmin:
    """Each job has a transaction of its own, so that a large selection makes no job late."""

    def __init__(self, jobs: JobAdmin, runs: RunAdmin) -> None:
        self._jobs, self._runs = jobs, runs

    def act(
        self,
        actor: Actor,
        action: Action,
        selection: Sequence[str] | JobQuery,
        *,
        except_ids: Collection[str] = (),
        idempotency_key: str | None = None,
    ) -> Tally:
        actor.access(Role.OPERATOR)
        # The jobs are listed first, since acting on them changes what a filter finds.
        ids = [*self._ids(actor, selection)] if isinstance(selection, JobQuery) else selection
        tally = Tally()
        for job_id in (each for each in ids if each not in except_ids):
            job = None
            try:
                job = self._jobs.get(actor, job_id)
                if self._act_on(actor, action, job, idempotency_key):
                    tally.changed.append(job.name)
                else:
                    tally.unchanged += 1
            except (ConflictError, ForbiddenError, NotFoundError) as error:
                refusal = error.message
                if job and job.name not in str(refusal):
                    refusal = verbatim(f"{job.name}: {refusal}", code=refusal.code)
                tally.refusals.append(refusal)
        return tally

    def _ids(self, actor: Actor, query: JobQuery) -> Iterator[str]:
        cursor = None
        while True:
            paging = {"limit": limits.PAGE_ITEMS, "cursor": cursor}
            page = self._jobs.page(actor, query.model_copy(update=paging))
            yield from (job.id for job in page.items)
            if not (cursor := page.next_cursor):
                return

    def _act_on(self, actor: Actor, action: Action, job: Job, key: str | None) -> bool:
        """Say whether anything changed. A job that is paused keeps its reason and its end."""
        match action:
            case Action.START:
                self._runs.start(actor, job.id, {}, idempotency_key=key)
            case Action.STOP:
                return bool(self._runs.stop_all(actor, job.id))
            case Action.PAUSE if job.enabled:
                self._jobs.pause(actor, job.id, {})
            case Action.RESUME if not job.enabled:
                self._jobs.resume(actor, job.id)
            case _:
                return False
        return True
