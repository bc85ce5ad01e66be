"""Keeps alerts until they are sent. Those that have the same recipients go out in order."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Row, bindparam, case, delete, exists, func, insert, select, update

from jobs.messages import Message
from jobs.model.access import Scope
from jobs.model.alerts import Alert, AlertKind, AlertQuery, Delivery
from jobs.model.base import Notice, Page
from jobs.rules.alert_routing import Recipients
from jobs.rules.events import Signal
from jobs.store.db.batch import among
from jobs.store.db.paging import fetch_page
from jobs.store.db.schema import alert_is_pending, alerts
from jobs.store.db.scopes import channel_in_scope, in_scope
from jobs.store.db.transaction import Transaction

_GIVE_UP_AFTER = timedelta(hours=24)
_PRUNE_BATCH = 500


class PendingAlert(NamedTuple):
    id: int
    kind: AlertKind
    headline: Message
    reason: Message | None
    run_id: int | None
    created_at: datetime
    tries: int
    job: str | None = None


_FIRST_FOR_EACH = (
    select(func.min(alerts.c.id)).where(alert_is_pending).group_by(*alerts.c[Recipients._fields])
)
_ANY_PENDING = select(exists().where(alert_is_pending))
_DUE_RECIPIENTS = (
    select(alerts.c.id, *alerts.c[Recipients._fields])
    .where(alerts.c.id.in_(_FIRST_FOR_EACH), alerts.c.next_try_at <= bindparam("now"))
    .order_by(alerts.c.next_try_at)
)
_DELIVERIES = {
    Delivery.PENDING: alert_is_pending,
    Delivery.SENT: alerts.c.sent_at.is_not(None),
    Delivery.ABANDONED: ~alert_is_pending & alerts.c.sent_at.is_(None),
}


def add(tx: Transaction, rows: Sequence[dict[str, Any]]) -> None:
    fresh = {"created_at": tx.now, "next_try_at": tx.now, "tries": 0}
    tx.execute_each(insert(alerts), [row | fresh for row in rows])
    if rows:
        tx.events.append(Signal.ALERTS)


def any_pending(tx: Transaction) -> bool:
    return bool(tx.execute(_ANY_PENDING).scalar())


def due_recipients(tx: Transaction) -> dict[Recipients, int]:
    """Return the id of the first alert for each set of recipients, if it may be tried now."""
    return {
        Recipients(*recipients): id_
        for id_, *recipients in tx.execute(_DUE_RECIPIENTS, {"now": tx.now})
    }


def lease(
    tx: Transaction, recipients: Recipients, first: int, *, until: datetime, limit: int
) -> list[PendingAlert]:
    """Lease the first alert, and return it with those behind it, unless another node was first."""
    free = update(alerts).where(alerts.c.id == first, alerts.c.next_try_at <= tx.now)
    if not tx.execute(free.values(next_try_at=until)).rowcount:
        return []
    query = select(*alerts.c[PendingAlert._fields]).filter_by(**recipients._asdict())
    waiting = query.where(alert_is_pending, alerts.c.id >= first).order_by(alerts.c.id)
    return [PendingAlert(*row) for row in tx.execute(waiting.limit(limit))]


def renew_lease(tx: Transaction, ids: Collection[int], *, until: datetime) -> None:
    leased = update(alerts).where(among(alerts.c.id, ids), alert_is_pending)
    tx.execute(leased.values(next_try_at=until))


def mark_sent(tx: Transaction, ids: Collection[int]) -> None:
    _tried(tx, ids, sent_at=tx.now, next_try_at=None, error=None)


def mark_failed(tx: Transaction, ids: Collection[int], error: Message, retry_at: datetime) -> None:
    _tried(tx, ids, error=error, next_try_at=retry_at)
    too_old = among(alerts.c.id, ids) & (alerts.c.created_at < tx.now - _GIVE_UP_AFTER)
    tx.execute(update(alerts).where(too_old).values(next_try_at=None))


def try_again_now(tx: Transaction, channel: str) -> None:
    """Try a channel's alerts again now, since it has been changed."""
    failed = (alerts.c.channel == channel) & alert_is_pending & alerts.c.error.is_not(None)
    tx.execute(update(alerts).where(failed).values(next_try_at=tx.now))
    tx.events.append(Signal.ALERTS)


def abandon(tx: Transaction, channel: str, error: Message) -> None:
    waiting = update(alerts).where(alerts.c.channel == channel, alert_is_pending)
    tx.execute(waiting.values(next_try_at=None, error=error))


def page(tx: Transaction, scope: Scope, query: AlertQuery) -> Page[Alert]:
    delivery = case(*((test, name.value) for name, test in _DELIVERIES.items())).label("delivery")
    filters = query.model_dump(include={"channel", "job"}, exclude_none=True)
    matching = select(alerts, delivery).filter_by(**filters)
    matching = matching.where(
        in_scope(scope, alerts.c.job_id) | channel_in_scope(scope, alerts.c.channel)
    )
    if query.delivery:
        matching = matching.where(_DELIVERIES[query.delivery])
    if query.q:
        matching = matching.where(among(alerts.c.job, _job_names_with(tx, query.q)))
    if query.since:
        matching = matching.where(alerts.c.created_at >= query.since)
    if query.until:
        matching = matching.where(alerts.c.created_at < query.until)
    rows, cursors = fetch_page(tx, matching, query, alerts.c.id, descending=True)
    return Page(items=[_from_row(row) for row in rows], **cursors._asdict())


def remove_old(tx: Transaction, *, cutoff: datetime) -> bool:
    """Remove one batch of old alerts, and say whether there may be more."""
    old = select(alerts.c.id).where(~alert_is_pending, alerts.c.created_at < cutoff)
    batch = delete(alerts).where(alerts.c.id.in_(old.order_by(alerts.c.id).limit(_PRUNE_BATCH)))
    return tx.execute(batch).rowcount == _PRUNE_BATCH


def _job_names_with(tx: Transaction, text: str) -> list[str]:
    """The names are compared here, since SQLite knows the letter case of ASCII only."""
    names = tx.execute(select(alerts.c.job).where(alerts.c.job.is_not(None)).distinct()).scalars()
    words = text.casefold().split()
    return [name for name in names if all(word in name.casefold() for word in words)]


def _tried(tx: Transaction, ids: Collection[int], **values: Any) -> None:
    pending = update(alerts).where(among(alerts.c.id, ids), alert_is_pending)
    tx.execute(pending.values(tries=alerts.c.tries + 1, **values))


def _from_row(row: Row[*tuple[Any, ...]]) -> Alert:
    in_words = {"headline": Notice.of(row.headline), "error": Notice.maybe(row.error)}
    return Alert(**{**row._mapping, **in_words})
