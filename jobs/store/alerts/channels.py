"""The channels that alerts go to. Their URLs are sealed as secrets are."""

from typing import Any, NamedTuple

from sqlalchemy import Row, delete, func, select, update

from jobs.messages import Message
from jobs.model.access import Scope, split_name
from jobs.model.alerts import Channel
from jobs.model.base import Notice
from jobs.model.versioning import version_of
from jobs.store.db.schema import alert_is_pending, alerts, channels
from jobs.store.db.scopes import channel_in_scope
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


def listed(tx: Transaction, scope: Scope) -> list[Channel]:
    query = select(channels, _pending.scalar_subquery().label("pending")).order_by(channels.c.name)
    return [
        _from_row(row) for row in tx.execute(query.where(channel_in_scope(scope, channels.c.name)))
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


def _from_row(row: Row[*tuple[Any, ...]]) -> Channel:
    team, name = split_name(row.name)
    shown = {
        "team": team,
        "name": name,
        "default": row.is_default,
        "error": Notice.maybe(row.error),
    }
    stored = StoredChannel(*(row._mapping[field] for field in StoredChannel._fields))
    return Channel(**{**row._mapping, **shown}, version=stored.version)
