"""The first rows of a query, with the number of all its rows."""

from typing import Any

from sqlalchemy import Row, Select, func, select

from jobs.model.overview import Sample
from jobs.store.db.transaction import Transaction


def sample(
    tx: Transaction, query: Select[*tuple[Any, ...]], limit: int
) -> Sample[Row[*tuple[Any, ...]]]:
    rows = list(tx.execute(query.limit(limit)))
    if len(rows) < limit:
        return Sample(rows, len(rows))
    count = select(func.count()).select_from(query.order_by(None).subquery())
    return Sample(rows, tx.execute(count).scalar_one())
