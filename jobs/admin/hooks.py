"""Giving a job a hook, and acting on the requests that come to it."""

import hmac
from typing import NamedTuple

from jobs.admin.lookup import find_job, refuse_if_external
from jobs.admin.older_nodes import refuse_beside_first_release
from jobs.errors import ConflictError, ForbiddenError, NotFoundError
from jobs.home import new_key
from jobs.messages import message
from jobs.model import limits, refusals
from jobs.model.access import Actor, Role
from jobs.model.hooks import HookAnswer, HookRequest, NewHook
from jobs.model.requests import IdempotencyKey
from jobs.model.run import Status, Trigger
from jobs.model.validation import validated
from jobs.rules import reasons
from jobs.rules.events import RunEnded
from jobs.rules.new_runs import JobRef, Origin, RunRequest
from jobs.rules.pings import read_ping
from jobs.rules.stored_job import StoredJob
from jobs.settings import Settings
from jobs.store.access import audit, tokens
from jobs.store.catalog import hooks, jobs
from jobs.store.catalog.hooks import StoredHook
from jobs.store.catalog.secrets import Vault
from jobs.store.db.transaction import Transaction
from jobs.store.queue import payloads
from jobs.store.queue.enqueue import enqueue
from jobs.store.queue.pings import record_ping
from jobs.store.reports import runs
from jobs.store.store import Store


class HookCall(NamedTuple):
    key: str
    body: bytes
    signature: str | None = None
    delivery: str | None = None
    event: str | None = None


class HookAdmin:
    def __init__(self, store: Store, settings: Settings, vault: Vault) -> None:
        self._store, self._settings, self._vault = store, settings, vault

    def create(self, actor: Actor, job: str, data: object, *, base_url: str) -> NewHook:
        """An earlier hook of the job stops working. `base_url` stands in for PUBLIC_URL."""
        access = actor.access(Role.ADMIN)
        secret, key = validated(HookRequest, data).secret, new_key()
        sealed = self._vault.seal(secret) if secret else None
        with self._store.write() as tx:
            stored = find_job(tx, access, job, lock=True)
            refuse_beside_first_release(tx, self._settings, "hook")
            hooks.put(tx, StoredHook(stored.id, sealed), tokens.digest(key), by=actor.name)
            audit.note(tx, actor, "hook.created", audit.of_job(stored))
        url = f"{self._settings.public_url or base_url}/hooks/{key}"
        return NewHook(url=url, signed=bool(secret), created_by=actor.name, created_at=tx.now)

    def revoke(self, actor: Actor, job: str) -> None:
        access = actor.access(Role.ADMIN)
        with self._store.write() as tx:
            stored = find_job(tx, access, job, lock=True)
            if not hooks.remove(tx, stored.id):
                raise NotFoundError(message("no_hook", "“{name}” has no hook.", name=stored.name))
            audit.note(tx, actor, "hook.revoked", audit.of_job(stored))

    def job_of(self, key: str) -> StoredJob:
        with self._store.read() as tx:
            return _find(tx, key)[1]

    def start(self, call: HookCall) -> HookAnswer:
        self._check_signature(call)
        sent = {"Idempotency-Key": call.delivery and f"hook {call.delivery}"}
        key = validated(IdempotencyKey, sent).key
        if call.event == "ping":  # GitHub sends this when the hook is set up.
            return HookAnswer(run_id=None, created=False)
        event = call.event[: limits.NAME_LENGTH] if call.event else None
        with self._store.write() as tx:
            job = _lock_job(tx, call.key)
            if key and (first := runs.started_with_key(tx, job.id, key)):
                return HookAnswer(run_id=first.id, created=False)
            refuse_if_external(job)
            if job.pause:
                raise ConflictError(message("hook_of_paused_job", "The job is paused."))
            params = job.definition.params or None
            origin = Origin(
                Trigger.HOOK, params=params, idempotency_key=key, inputs={"hook": {"event": event}}
            )
            (run_id,) = enqueue(tx, [RunRequest([JobRef.of(job)], job.rules, [tx.now], origin)])
            if any(
                each.run_id == run_id and each.status is Status.SKIPPED
                for each in tx.events_of(RunEnded)
            ):
                # The error undoes the record, so that the same delivery can be sent again.
                raise ConflictError(reasons.QUEUE_FULL)
            payloads.add(tx, run_id, call.body)
        return HookAnswer(run_id=run_id, created=True)

    def ping(self, call: HookCall, ending: str) -> None:
        self._check_signature(call)
        limit, timeout = self._settings.output_limit, self._settings.node_timeout
        with self._store.write() as tx:
            job = _lock_job(tx, call.key)
            ping = read_ping(ending, job.definition)
            if ping is None or not job.definition.is_external:
                raise NotFoundError(refusals.NO_SUCH_ADDRESS)
            record_ping(tx, job, ping, call.body, cap=limit, node_timeout=timeout)

    def _check_signature(self, call: HookCall) -> None:
        with self._store.read() as tx:
            sealed = _find(tx, call.key)[0].sealed_secret
        if sealed is None:
            return
        digest = hmac.new(self._vault.unseal("hook", sealed).encode(), call.body, "sha256")
        sent = (call.signature or "").encode(errors="replace")
        if not hmac.compare_digest(sent, f"sha256={digest.hexdigest()}".encode()):
            raise ForbiddenError(
                message(
                    "bad_signature",
                    "X-Hub-Signature-256 is missing, or does not fit the body and the secret.",
                )
            )


def _find(tx: Transaction, key: str, *, lock: bool = False) -> tuple[StoredHook, StoredJob]:
    hook = hooks.find(tx, tokens.digest(key))
    if hook and (found := jobs.find_all(tx, "id", [hook.job_id], lock=lock)):
        return hook, found[0]
    raise NotFoundError(refusals.NO_SUCH_ADDRESS)


def _lock_job(tx: Transaction, key: str) -> StoredJob:
    _, job = _find(tx, key, lock=True)
    tx.read_clock_again()
    if job.unreadable:  # The cause may quote the job, which the sender must not read.
        raise ConflictError(message("hook_of_unreadable_job", "The job cannot be read."))
    return job
