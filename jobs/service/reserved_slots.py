"""Keeps the slots of tasks that start together, until all the tasks of their run have one."""

import json
import socket
from collections.abc import Sequence
from typing import NamedTuple

from jobs.service.held_attempts import HeldAttempt, HeldAttempts, State
from jobs.store.db.transaction import Transaction
from jobs.store.queue import together


class _Port(NamedTuple):
    socket: socket.socket
    """It stays bound until the script starts, so that nothing else is given its number."""
    address: str


class ReservedSlots:
    def __init__(self, held: HeldAttempts, host: str) -> None:
        self._held = held
        self._host = f"[{host}]" if ":" in host else host
        self._family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._ports: dict[HeldAttempt, _Port] = {}

    def __bool__(self) -> bool:
        return bool(self._ports)

    def reserve(self, tx: Transaction, attempts: Sequence[HeldAttempt]) -> None:
        """Give each attempt a port, in the transaction that claims it."""
        for attempt in attempts:
            bound = socket.socket(self._family)
            bound.bind(("", 0))
            self._ports[attempt] = _Port(bound, f"{self._host}:{bound.getsockname()[1]}")
            attempt.state = State.RESERVED
            self._held.add([attempt])
        addresses = {each.claimed.attempt_id: self._ports[each].address for each in attempts}
        together.publish_addresses(tx, addresses)

    def cancel(self, tx: Transaction) -> None:
        """After this, `take_ready` leaves nothing: each task starts, or goes back to the queue."""
        together.cancel_reservations(tx, {attempt.claimed.run_id for attempt in self._ports})

    def take_ready(self, tx: Transaction, node_id: str) -> list[HeldAttempt]:
        """Return the tasks that may start or must stop, and drop the cancelled reservations."""
        claimed = [attempt.claimed for attempt in self._ports]
        stored = together.reservations_of(tx, node_id, [each.attempt_id for each in claimed])
        rounds = {(each.run_id, each.number) for each in claimed}
        addresses = {each: together.addresses(tx, *each) for each in rounds}
        ready = []
        for attempt, port in list(self._ports.items()):
            reservation = stored.get(attempt.claimed.attempt_id)
            everyone = addresses[attempt.claimed.run_id, attempt.claimed.number]
            if not reservation or reservation.address != port.address:
                self._held.remove([attempt])
            elif everyone or reservation.stop_reason:
                attempt.claimed = attempt.claimed._replace(stop_reason=reservation.stop_reason)
                if everyone:
                    attempt.variables = _cluster_variables(everyone, attempt.claimed.task)
                ready.append(attempt)
            else:
                continue
            self._ports.pop(attempt).socket.close()
        return ready


def _cluster_variables(addresses: list[str], task: int) -> dict[str, str]:
    first_host, _, first_port = addresses[0].rpartition(":")
    cluster = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": task}}
    return {
        "JOB_TASK_ADDRESSES": ",".join(addresses),
        "TF_CONFIG": json.dumps(cluster),
        "RANK": str(task),
        "WORLD_SIZE": str(len(addresses)),
        "MASTER_ADDR": first_host.strip("[]"),
        "MASTER_PORT": first_port,
    }
