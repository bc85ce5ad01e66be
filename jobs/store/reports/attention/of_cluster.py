"""Nodes that are lost, and channels whose alerts do not arrive."""

from collections.abc import Sequence

from sqlalchemy import func, select

from jobs.messages import plural
from jobs.model.access import Scope
from jobs.model.attention import Concern
from jobs.model.base import Notice
from jobs.model.node import Node
from jobs.model.overview import Sample
from jobs.rules.alert_state import node_lost
from jobs.store.db.schema import alert_is_pending, alerts, channels
from jobs.store.db.scopes import channel_in_scope
from jobs.store.db.transaction import Transaction
from jobs.store.reports.sample import sample


def lost_nodes(lost: Sequence[Node], limit: int) -> Sample[Concern]:
    return Sample.of(lost, limit).map(
        lambda node: Concern(
            subject=node.name, at=node.heartbeat_at, reason=Notice.of(node_lost(node.name).headline)
        )
    )


def undelivered(tx: Transaction, scope: Scope, limit: int) -> Sample[Concern]:
    """An alert that was given up counts until its channel has sent again, or is removed."""
    # A channel with a new URL has no `last_sent_at`, but its earlier alerts say when it last sent.
    sent = (
        select(alerts.c.channel, func.max(alerts.c.sent_at).label("at"))
        .where(
            alerts.c.channel.in_(select(channels.c.name).where(channels.c.last_sent_at.is_(None)))
        )
        .group_by(alerts.c.channel)
        .subquery()
    )
    last_sent_at = func.coalesce(channels.c.last_sent_at, sent.c.at)
    not_sent_since = channels.c.name.is_not(None) & (
        last_sent_at.is_(None) | (last_sent_at < alerts.c.created_at)
    )
    last_tried = func.max(alerts.c.id).filter(alerts.c.error.is_not(None))
    of_channel = (
        select(alerts.c.channel, func.count().label("unsent"), last_tried.label("last_tried"))
        .add_columns(func.min(alerts.c.created_at).label("since"))
        .outerjoin_from(alerts, channels, channels.c.name == alerts.c.channel)
        .outerjoin(sent, sent.c.channel == alerts.c.channel)
        .where(alerts.c.sent_at.is_(None), alert_is_pending | not_sent_since)
        .where(channel_in_scope(scope, alerts.c.channel))
        .group_by(alerts.c.channel)
        .subquery()
    )
    query = select(of_channel, alerts.c.error).join(alerts, alerts.c.id == of_channel.c.last_tried)
    return sample(tx, query.order_by(of_channel.c.channel), limit).map(
        lambda row: Concern(
            subject=row.channel,
            at=row.since,
            reason=Notice.of(
                plural(
                    "alerts_undelivered",
                    "{count} alert has not arrived. {cause}",
                    "{count} alerts have not arrived. {cause}",
                    count=row.unsent,
                    cause=row.error,
                )
            ),
        )
    )
