"""Starting, stopping and reading runs."""

from datetime import datetime

from jobs.admin.lookup import find_job, find_job_id, find_run, find_step, refuse_if_external
from jobs.admin.output import OutputReader
from jobs.admin.saving import job_active
from jobs.errors import ConflictError, InvalidInputError
from jobs.messages import message
from jobs.model.access import Access, Actor, Role
from jobs.model.base import Page
from jobs.model.calls import unknown_params
from jobs.model.output import OutputPiece, PieceRequest
from jobs.model.queries import OutputQuery, RunQuery
from jobs.model.requests import IdempotencyKey, RerunRequest, StartRequest
from jobs.model.run import Run, Status, Trigger
from jobs.model.step import When
from jobs.model.validation import validated
from jobs.rules import reasons
from jobs.rules.advance import steps_to_keep
from jobs.rules.new_runs import JobRef, Origin, RunRequest
from jobs.rules.step_state import Steps
from jobs.rules.stored_job import StoredJob
from jobs.store.access import audit
from jobs.store.catalog import versions
from jobs.store.db.transaction import Transaction
from jobs.store.queue import payloads, prune, steps
from jobs.store.queue.enqueue import enqueue
from jobs.store.queue.stop import stop_runs, stop_runs_of
from jobs.store.reports import runs
from jobs.store.store import Store


class RunAdmin:
    def __init__(self, store: Store) -> None:
        self._store = store

    def page(self, actor: Actor, query: RunQuery, *, skip: int = 0) -> Page[Run]:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return runs.page(
                tx,
                access.scope,
                query,
                job_id=query.job and find_job_id(tx, access, query.job),
                skip=skip,
            )

    def count(self, actor: Actor, query: RunQuery) -> int:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return runs.count(
                tx, access.scope, query, job_id=query.job and find_job_id(tx, access, query.job)
            )

    def get(self, actor: Actor, run_id: int) -> Run:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return find_run(tx, access, run_id)

    def output(self, actor: Actor, run_id: int, query: OutputQuery) -> OutputReader:
        from_the_start = PieceRequest(step=query.step, task=query.task, attempt=query.attempt)
        return self._reader(self.get(actor, run_id), from_the_start)

    def next_output(self, actor: Actor, run_id: int, data: object) -> OutputPiece:
        return self._reader(self.get(actor, run_id), validated(PieceRequest, data)).piece()

    def _reader(self, run: Run, request: PieceRequest) -> OutputReader:
        if request.step is None:
            return OutputReader(self._store, run.id, request)
        step = find_step(run, request.step)
        request = request.model_copy(update={"step": step.name})
        return OutputReader(self._store, step.kept_from or run.id, request)

    def start(
        self, actor: Actor, job: str, data: object, *, idempotency_key: str | None = None
    ) -> Run:
        """Start a job now, also a paused one. A key that was used before gives that first run."""
        access = actor.access(Role.OPERATOR)
        given = validated(StartRequest, data).params
        key = validated(IdempotencyKey, {"Idempotency-Key": idempotency_key}).key
        with self._store.write() as tx:
            stored = find_job(tx, access, job, lock=True)
            if key and (first := runs.started_with_key(tx, stored.id, key)):
                _check_same_request(tx, first, given)
                return first
            params = _with_defaults(stored, given) or None
            origin = Origin(Trigger.MANUAL, actor.name, params=params, idempotency_key=key)
            return _start(tx, access, stored, tx.now, origin)

    def rerun(
        self, actor: Actor, run_id: int, data: object = None, *, idempotency_key: str | None = None
    ) -> Run:
        """Run the job, as it is now, with a past run's due time and parameters.

        A key that was used before gives that first run.
        """
        access = actor.access(Role.OPERATOR)
        request = RerunRequest() if data is None else validated(RerunRequest, data)
        key = validated(IdempotencyKey, {"Idempotency-Key": idempotency_key}).key
        with self._store.write() as tx:
            past = find_run(tx, access, run_id)
            job = find_job(tx, access, past.job_id, lock=True)
            if key and (first := runs.started_with_key(tx, job.id, key)):
                if first.parent_id != past.id:
                    raise _key_reused(first)
                return first
            declared = job.definition.params
            params = {name: past.params.get(name, default) for name, default in declared.items()}
            origin = Origin(
                Trigger.RERUN,
                actor.name,
                parent_id=past.id,
                params=params or None,
                idempotency_key=key,
                inputs=runs.inputs_of(tx, past.id),
                kept_steps=_kept_steps(tx, past, job) if request.from_failure else None,
            )
            run = _start(tx, access, job, past.due_at, origin)
            for payload in payloads.of_runs(tx, [past.id]).values():
                payloads.add(tx, run.id, payload)
            return run

    def stop(self, actor: Actor, run_id: int) -> Run:
        access = actor.access(Role.OPERATOR)
        with self._store.write() as tx:
            run = find_run(tx, access, run_id)
            if not stop_runs(tx, [run.id], reasons.stopped(actor.name)):
                raise ConflictError(
                    message("run_finished", "Run {run} has finished already.", run=run.id)
                )
            audit.note(tx, actor, "run.stopped", audit.of_run(run), run=run.id)
            return find_run(tx, access, run.id)

    def stop_all(self, actor: Actor, job: str) -> list[Run]:
        """Stop every run of a job that is queued or running."""
        access = actor.access(Role.OPERATOR)
        with self._store.write() as tx:
            stored = find_job(tx, access, job, lock=True)
            stopped = stop_runs_of(tx, stored.id, reasons.stopped(actor.name))
            audit.note_all(
                tx, actor, (("run.stopped", audit.of_job(stored), {"run": id_}) for id_ in stopped)
            )
            return [find_run(tx, access, run_id) for run_id in stopped]

    def delete(self, actor: Actor, run_id: int) -> None:
        """Forget a finished run, with its output."""
        access = actor.access(Role.ADMIN)
        with self._store.write() as tx:
            run = find_run(tx, access, run_id)
            if run.active:
                raise ConflictError(job_active(run.job))
            prune.remove_runs(tx, [run.id])
            audit.note(tx, actor, "run.deleted", audit.of_run(run), run=run.id)


def _kept_steps(tx: Transaction, past: Run, job: StoredJob) -> Steps:
    if past.active:
        raise ConflictError(
            message("run_not_finished", "Run {run} has not finished yet.", run=past.id)
        )
    rules = job.rules.steps
    kept = steps_to_keep(rules, steps.of_run(tx, past.id), past.id)
    to_run = [each for each in rules if each.name not in kept and each.when is not When.FAILURE]
    if past.status is Status.SUCCEEDED or (rules and not to_run):
        raise ConflictError(
            message("nothing_to_rerun", "Run {run} has no failure to go on from.", run=past.id)
        )
    return kept


def _check_same_request(tx: Transaction, first: Run, given: dict[str, str]) -> None:
    # It is compared by the defaults of that time, since the job may have changed.
    then = versions.find(tx, first.job_id, first.job_version)
    if first.parent_id or (then and then.definition.params | given != first.params):
        raise _key_reused(first)


def _key_reused(first: Run) -> InvalidInputError:
    refusal = message(
        "key_reused", "This key started run {run} with other parameters.", run=first.id
    )
    return InvalidInputError.at("Idempotency-Key", refusal)


def _with_defaults(job: StoredJob, given: dict[str, str]) -> dict[str, str]:
    if problems := list(unknown_params(job.definition, given)):
        raise InvalidInputError(problems)
    return job.definition.params | given


def _start(
    tx: Transaction, access: Access, job: StoredJob, due_at: datetime, origin: Origin
) -> Run:
    refuse_if_external(job)
    (run_id,) = enqueue(tx, [RunRequest([JobRef.of(job)], job.rules, [due_at], origin)])
    run = find_run(tx, access, run_id)
    if run.status is Status.SKIPPED:
        # The error also undoes the skipped record, since this was no due time.
        raise ConflictError(
            message(
                "already_running",
                "“{name}” is still active, and its overlap rule allows no further run.",
                name=job.name,
            )
        )
    audit.note(tx, access.actor, "run.started", audit.of_job(job), run=run.id)
    return run
