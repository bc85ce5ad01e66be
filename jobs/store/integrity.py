"""Asks SQLite whether its file is whole. A PostgreSQL server looks after its own."""

from sqlalchemy import text

from jobs.store.transaction import Transaction


def find_damage(tx: Transaction) -> str | None:
    if tx.on_postgres:
        return None
    verdict: str = tx.execute(text("PRAGMA quick_check(1)")).scalar_one()
    return None if verdict == "ok" else " ".join(verdict.split())
