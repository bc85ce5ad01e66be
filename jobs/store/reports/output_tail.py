"""The end of a run's output, for an alert. Secrets were masked before it was stored."""

from sqlalchemy import select

from jobs.model.run import FAILURES
from jobs.store.db.schema import attempts
from jobs.store.db.transaction import Transaction
from jobs.store.queue import output


def tail_of(tx: Transaction, run_id: int, size: int) -> str:
    """Return the end of a failed task's last output, or else that of any task that printed."""
    statuses = tx.pairs(select(attempts.c.id, attempts.c.status).filter_by(run_id=run_id))
    sources = output.sources(tx, run_id)[0]
    last_tries = {source.task: source for source in sources}.values()
    # The output of a step that went well would pass for that of a silent one that failed.
    if failed := {each.step for each in last_tries if statuses[each.attempt_id] in FAILURES}:
        sources = [source for source in sources if source.step in failed]
    latest = {source.task: source for source in sources if source.size}
    if not latest:
        return ""
    source = max(latest.values(), key=lambda each: statuses[each.attempt_id] in FAILURES)
    chunks = output.read(tx, source.attempt_id, after=source.size - size)
    text = b"".join(chunk.data for chunk in chunks)[-size:].decode(errors="replace")
    return f"…{text}" if source.size > size else text
