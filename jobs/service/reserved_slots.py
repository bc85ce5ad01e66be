"""Keeps the slots of tasks that start together, until all of them have one."""

import json
import socket
from collections.abc import Sequence
from typing import NamedTuple

from jobs.service.executor import Work
from jobs.store.db.transaction import Transaction
from jobs.store.queue import together as gangs


class _Seat(NamedTuple):
    work: Work
    port: socket.socket
    """Bound until the script starts, so that nothing else is given its number."""
    address: str


class Gathering:
    def __init__(self, host: str) -> None:
        self._host = f"[{host}]" if ":" in host else host
        self._family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._seats: dict[int, _Seat] = {}

    def attempt_ids(self) -> set[int]:
        return set(self._seats)

    def call_off(self, tx: Transaction) -> None:
        """After this, `complete` leaves no seat: each task starts, or goes back to the queue."""
        gangs.call_off(tx, {seat.work.claim.run_id for seat in self._seats.values()})

    def seat(self, tx: Transaction, claimed: Sequence[Work]) -> None:
        addresses = {}
        for work in claimed:
            port = socket.socket(self._family)
            port.bind(("", 0))
            address = addresses[work.claim.attempt_id] = f"{self._host}:{port.getsockname()[1]}"
            self._seats[work.claim.attempt_id] = _Seat(work, port, address)
        gangs.publish_addresses(tx, addresses)

    def complete(self, tx: Transaction, node_id: str) -> list[Work]:
        """Give up the seats of tasks that may start, or must stop, and return those tasks."""
        if not self._seats:
            return []
        ours = gangs.seats_of(tx, node_id, list(self._seats))
        rounds = {(seat.work.claim.run_id, seat.work.claim.number) for seat in self._seats.values()}
        addresses = {each: gangs.addresses(tx, *each) for each in rounds}
        leaving = []
        for attempt_id, (work, port, address) in list(self._seats.items()):
            stored_address, stop_reason = ours.get(attempt_id, (None, None))
            everyone = addresses[work.claim.run_id, work.claim.number]
            if stored_address == address:  # Otherwise the gathering was called off.
                if not (everyone or stop_reason):
                    continue
                work.claim = work.claim._replace(stop_reason=stop_reason)
                work.variables = _cluster_variables(everyone, work.claim.task) if everyone else {}
                leaving.append(work)
            port.close()
            del self._seats[attempt_id]
        return leaving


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
