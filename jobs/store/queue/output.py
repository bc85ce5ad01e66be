"""What attempts have printed: all of it up to a cap, and past that its head and tail."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Integer, bindparam, delete, func, select, update

from jobs.store.db.batch import among, columns_for
from jobs.store.db.schema import (
    attempt_has_begun,
    attempt_is_active,
    attempts,
    output_chunks,
    run_is_active,
    runs,
)
from jobs.store.db.transaction import Transaction


class Chunk(NamedTuple):
    attempt_id: int
    end_offset: int
    """The bytes printed up to this chunk's end. No chunk crosses the end of the head."""
    data: bytes


class Source(NamedTuple):
    """An attempt that has had a node, and how much it has printed."""

    attempt_id: int
    task: int
    step: str | None
    step_task: int | None
    task_count: int
    number: int
    size: int


output_size = select(func.coalesce(func.max(output_chunks.c.end_offset), 0)).where(
    output_chunks.c.attempt_id == attempts.c.id
)
_SOURCES = (
    select(
        *columns_for(Source, attempts, attempt_id=attempts.c.id, size=output_size.scalar_subquery())
    )
    .where(attempts.c.run_id == bindparam("run_id"), attempt_has_begun)
    .order_by(attempts.c.id)
)
_IS_ACTIVE = select(runs.c.id).where(runs.c.id == bindparam("run_id"), run_is_active)
_STILL_CLAIMED = select(attempts.c.id).where(
    among(attempts.c.id, bindparam("attempt_ids")),
    attempts.c.claim == bindparam("node_id"),
    attempt_is_active,
)


def sources(tx: Transaction, run_id: int) -> tuple[list[Source], bool]:
    """Return the run's attempts, oldest first, and say whether the run may print more."""
    found = [Source(*row) for row in tx.execute(_SOURCES, {"run_id": run_id})]
    return found, tx.execute(_IS_ACTIVE, {"run_id": run_id}).first() is not None


def append(tx: Transaction, node_id: str, chunks: Sequence[Chunk], *, cap: int) -> None:
    """This is safe to repeat. Output of an attempt that the node no longer has is dropped."""
    if not chunks:
        return
    printing = {"node_id": node_id, "attempt_ids": {chunk.attempt_id for chunk in chunks}}
    claimed = set(tx.execute(_STILL_CLAIMED, printing).scalars())
    _add(tx, [chunk for chunk in chunks if chunk.attempt_id in claimed], cap)


def append_pinged(tx: Transaction, attempt_id: int, data: bytes, *, cap: int) -> None:
    size = tx.execute(
        select(output_size.scalar_subquery()).where(attempts.c.id == attempt_id)
    ).scalar_one()
    head = data[: max(cap // 2 - size, 0)]
    pieces = {size + len(data): data[len(head) :]} if len(data) > len(head) else {}
    pieces |= {size + len(head): head} if head else {}
    _add(tx, [Chunk(attempt_id, *each) for each in sorted(pieces.items())], cap)


def _add(tx: Transaction, kept: Sequence[Chunk], cap: int) -> None:
    tx.execute_each(
        tx.insert(output_chunks).on_conflict_do_nothing(), [chunk._asdict() for chunk in kept]
    )
    for attempt_id, size in {chunk.attempt_id: chunk.end_offset for chunk in kept}.items():
        if size > cap:
            _cut_middle(tx, attempt_id, head_end=cap // 2, tail_start=size - cap // 2)


def read(tx: Transaction, attempt_id: int, *, after: int = 0) -> list[Chunk]:
    query = (
        select(*output_chunks.c[Chunk._fields])
        .where(output_chunks.c.attempt_id == attempt_id, output_chunks.c.end_offset > after)
        .order_by(output_chunks.c.end_offset)
    )
    return [Chunk(*row) for row in tx.execute(query)]


def _cut_middle(tx: Transaction, attempt_id: int, *, head_end: int, tail_start: int) -> None:
    end, data = output_chunks.c.end_offset, output_chunks.c.data
    past_head = (output_chunks.c.attempt_id == attempt_id) & (end > head_end)
    tx.execute(delete(output_chunks).where(past_head, end <= tail_start))
    excess = func.length(data) - (end - tail_start).cast(Integer)
    tx.execute(
        update(output_chunks)
        .where(past_head, excess > 0)
        .values(data=func.substr(data, excess + 1))
    )
