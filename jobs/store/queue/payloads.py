"""The bodies of the requests by which hooks started runs. Each goes with its run."""

from collections.abc import Collection

from sqlalchemy import select

from jobs.store.db.batch import among
from jobs.store.db.schema import run_payloads
from jobs.store.db.transaction import Transaction


def add(tx: Transaction, run_id: int, data: bytes) -> None:
    tx.put(run_payloads, run_id=run_id, data=data)


def of_runs(tx: Transaction, run_ids: Collection[int]) -> dict[int, bytes]:
    query = select(run_payloads).where(among(run_payloads.c.run_id, run_ids))
    return tx.pairs(query) if run_ids else {}
