"""The channels that alerts go to. Their URLs are sealed as secrets are."""

from typing import NamedTuple

from sqlalchemy import delete, func, select, update

from jobs.messages import Message
from jobs.model.alerts import Channel
from jobs.model.base import Notice
from jobs.model.versioning import version_of
from jobs.store.db.schema import alert_is_pending, alerts, channels
from jobs.store.db.transaction import Transaction

_pending = select(func.count()).where(alert_is_pending, alerts.c.channel == channels.c.name)


class StoredChannel(NamedTuple):
    name: str
    service: str
    sealed: str
    language: str
    timezone: str
    is_default: bool

    @property
    def version(self) -> str:
        return version_of(*self)


def listed(tx: Transaction) -> list[Channel]:
    query = select(channels, _pending.scalar_subquery().label("pending")).order_by(channels.c.name)
    return [
        Channel(
            **{**row._mapping, "default": row.is_default, "error": Notice.maybe(row.error)},
            version=StoredChannel(*(row._mapping[name] for name in StoredChannel._fields)).version,
        )
        for row in tx.execute(query)
    ]


def by_name(tx: Transaction) -> dict[str, StoredChannel]:
    query = select(*channels.c[StoredChannel._fields])
    return {row.name: StoredChannel(*row) for row in tx.execute(query)}


def put(tx: Transaction, channel: StoredChannel, *, by: str) -> None:
    """The result of the last try belongs to the URL, and is kept for as long as that is."""
    other_url = (channels.c.name == channel.name) & (channels.c.sealed != channel.sealed)
    tx.execute(update(channels).where(other_url).values(error=None, last_sent_at=None))
    tx.put(channels, **channel._asdict(), updated_by=by, updated_at=tx.now)


def note_try(tx: Transaction, name: str, error: Message | None) -> None:
    sent = {} if error else {"last_sent_at": tx.now}
    tx.execute(update(channels).where(channels.c.name == name).values(error=error, **sent))


def remove(tx: Transaction, name: str) -> bool:
    return tx.execute(delete(channels).where(channels.c.name == name)).rowcount > 0
