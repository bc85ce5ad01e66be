"""Takes over the attempts that have outlived a service, and renews the leases of all it keeps."""

from contextlib import ExitStack

from jobs.home import ATTEMPTS
from jobs.log import log
from jobs.processes.keeper_process import Identity, KeeperProcess
from jobs.processes.keeper_reports import KeeperReports
from jobs.rules.unreadable import Unreadable, readable_part
from jobs.service.duties.follow_keepers import KeeperFollower
from jobs.service.duties.heartbeat import Heartbeat
from jobs.service.held_attempts import HeldAttempt, HeldAttempts, State
from jobs.service.lease_terms import lease_end
from jobs.settings import Settings
from jobs.store.catalog import versions
from jobs.store.queue import leases
from jobs.store.queue.leases import AdoptedAttempt
from jobs.store.store import Store

_RENEWALS_PER_LEASE = 20


class Adopter:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        heartbeat: Heartbeat,
        held: HeldAttempts,
        keepers: KeeperFollower,
    ) -> None:
        self._store, self._settings, self._heartbeat = store, settings, heartbeat
        self._held, self._keepers = held, keepers
        renewal = settings.survival.total_seconds() / _RENEWALS_PER_LEASE
        self._interval = min(heartbeat.interval, renewal)

    def step(self) -> float:
        self._renew()
        # This is repeated, since the service before this one may still have been shutting down.
        for keeper, identity in KeeperProcess.unattended(self._settings.home / ATTEMPTS):
            with ExitStack() as unless_adopted:
                unless_adopted.callback(keeper.close)
                # On PostgreSQL, nodes may share the data folder.
                is_ours = self._store.file or identity.node == self._settings.node
                if is_ours and self._adopt(keeper, identity):
                    unless_adopted.pop_all()
        return self._interval

    def _renew(self) -> None:
        kept = {
            (each.claimed.attempt_id, each.node_id): each
            for state in (State.RESERVED, State.KEPT)
            for each in self._held.in_state(state)
            if each.lease_end
        }
        if not kept:
            return
        end = lease_end(self._settings.survival)
        with self._store.write() as tx:
            renewed = leases.renew(tx, self._heartbeat.node.id, kept, self._settings.survival)
        for claim in renewed:
            kept[claim].lease_end = end
        self._keepers.stop([kept[claim] for claim in kept.keys() - renewed], at_once=True)

    def _adopt(self, keeper: KeeperProcess, identity: Identity) -> bool:
        claim, end = (identity.attempt_id, identity.claim), lease_end(self._settings.survival)
        with self._store.write() as tx:
            is_active = leases.renew(tx, self._heartbeat.node.id, [claim], self._settings.survival)
            adopted = leases.read_adopted(tx, identity.attempt_id) if is_active else None
        if adopted:
            self._follow(keeper, _held_attempt(adopted, identity.claim, end), adopted)
        elif not keeper.stop(at_once=True):  # If it is still there, a later step comes back to it.
            keeper.remove_folder()
        return adopted is not None

    def _follow(self, keeper: KeeperProcess, attempt: HeldAttempt, known: AdoptedAttempt) -> None:
        log.info("run.adopted", job=attempt.job.name, run=attempt.claimed.run_id)
        reports = KeeperReports(
            keeper.folder,
            attempt.key,
            has_started=known.started_at is not None,
            output_size=known.output_size,
        )
        self._held.add([attempt])
        self._keepers.follow(attempt, keeper, reports)


def _held_attempt(adopted: AdoptedAttempt, claim: str, lease_end: float) -> HeldAttempt:
    job, cause = versions.read_script(adopted.claimed.definition, adopted.claimed.step), None
    if isinstance(job, Unreadable):  # Without its `success_codes`, no exit can be called a success.
        cause = job.cause
        job = readable_part("", name=adopted.claimed.job_id, otherwise={})
    return HeldAttempt(
        adopted.claimed,
        claim,
        job,
        sealed_secrets={},
        started_at=adopted.started_at,
        lost_because=cause,
        lease_end=lease_end,
    )
