"""Sends the alerts of the outbox. Each send has a thread, so a slow channel holds up no other."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

from jobs.errors import INTERNAL_ERROR
from jobs.log import log
from jobs.messages import Message
from jobs.model.alerts import AlertKind, channel_not_found
from jobs.model.policies import Retry
from jobs.rules.alert_routing import Recipients
from jobs.service.incidents import fit_for_a_digest
from jobs.service.loop import IDLE_POLLS
from jobs.service.notification import Notification, send_notification
from jobs.store.alerts import channels, outbox
from jobs.store.alerts.channels import StoredChannel
from jobs.store.alerts.outbox import PendingAlert
from jobs.store.catalog.secrets import Vault
from jobs.store.db.transaction import Transaction
from jobs.store.reports.output_tail import tail_of
from jobs.store.store import Store

_LEASE = timedelta(seconds=10)
"""It is renewed while a send lasts. If this node dies, another takes over when it ends."""
_BACKOFF = Retry(delay=timedelta(seconds=2), max_delay=timedelta(minutes=5))
_SENDS_AT_ONCE = 16
_DIGEST_ABOVE = 50
_LARGEST_DIGEST = 5000
_TAIL_BYTES = 1500
_WHOLE_OUTPUT_BYTES = 30_000


@dataclass
class _Sending:
    channel: StoredChannel | None
    notification: Notification
    error: Message | None = None
    reached_someone: threading.Event = field(default_factory=threading.Event)
    done: threading.Event = field(default_factory=threading.Event)


class AlertSender:
    def __init__(
        self,
        store: Store,
        vault: Vault,
        wake: Callable[[], None],
        *,
        run_url: str | None,
        poll: timedelta,
    ) -> None:
        self._store, self._vault, self._wake, self._run_url = store, vault, wake, run_url
        self._poll = poll.total_seconds()
        self._sending: dict[Recipients, _Sending] = {}

    def step(self) -> float:
        self._mark_and_renew()
        with self._store.read() as tx:
            if not (self._sending or outbox.any_pending(tx)):
                return self._poll * IDLE_POLLS
            due = [
                each for each in outbox.due_recipients(tx).items() if each[0] not in self._sending
            ]
        for recipients, first in due[: _SENDS_AT_ONCE - len(self._sending)]:
            with self._store.write() as tx:
                alerts = outbox.lease(
                    tx, recipients, first, until=tx.now + _LEASE, limit=_LARGEST_DIGEST
                )
            if alerts:
                self._begin(recipients, alerts)
        return min(self._poll, _LEASE.total_seconds() / 3) if self._sending else self._poll

    def is_sending(self) -> bool:
        return not all(each.done.is_set() for each in self._sending.values())

    def finish(self) -> None:
        """Call this after the last step, or an alert that has just gone out would be sent again."""
        self._mark_and_renew()

    def _mark_and_renew(self) -> None:
        if not self._sending:
            return
        done = {
            recipients: each for recipients, each in self._sending.items() if each.done.is_set()
        }
        with self._store.write() as tx:
            firsts = [each.notification.alerts[0].id for each in self._sending.values()]
            outbox.renew_lease(tx, firsts, until=tx.now + _LEASE)
            for recipients in sorted(done):
                _mark(tx, recipients, done[recipients])
        for recipients, each in done.items():
            del self._sending[recipients]
            about = {"channel": recipients.channel, "alert": each.notification.alerts[0].id}
            if each.error:
                log.error("alert.failed", **about, detail=each.error)
            else:
                log.info("alert.sent", **about, detail=each.notification.alerts[0].headline)

    def _begin(self, recipients: Recipients, waiting: list[PendingAlert]) -> None:
        with self._store.read() as tx:
            channel, first = channels.by_name(tx).get(recipients.channel), waiting[0]
            digest = fit_for_a_digest(channel.service, waiting) if channel else waiting
            alerts = digest if len(digest) > _DIGEST_ABOVE else [first]
            notification = Notification(alerts, recipients.mail_to.split())
            if first.run_id:
                whole = first.kind is AlertKind.OUTPUT or recipients.mail_to
                notification = notification._replace(
                    output=tail_of(tx, first.run_id, _WHOLE_OUTPUT_BYTES if whole else _TAIL_BYTES),
                    link=f"{self._run_url}{first.run_id}" if self._run_url else "",
                )
        sending = _Sending(channel, notification)
        # The thread is a daemon, since a channel that hangs must not keep the service from exiting.
        threading.Thread(
            target=self._send, args=[recipients, sending], name="send", daemon=True
        ).start()
        self._sending[recipients] = sending

    def _send(self, recipients: Recipients, sending: _Sending) -> None:
        try:
            if sending.channel:
                sending.error = send_notification(
                    sending.channel, self._vault, sending.notification, sending.reached_someone.set
                )
            else:
                sending.error = channel_not_found(recipients.channel)
        except Exception as error:
            # Only its type is logged, since its text could quote the URL.
            log.error("alert.crashed", channel=recipients.channel, type=type(error).__name__)
            sending.error = INTERNAL_ERROR
        sending.done.set()
        self._wake()


def _mark(tx: Transaction, recipients: Recipients, sending: _Sending) -> None:
    alerts = sending.notification.alerts
    ids = [alert.id for alert in alerts]
    channels.note_try(tx, recipients.channel, sending.error)
    # Another try for one refused address would repeat the mail to the others, for a whole day.
    if sending.error and not sending.reached_someone.is_set():
        wait = _BACKOFF.wait_after(alerts[0].tries + 1, chance=0)
        outbox.mark_failed(tx, ids, sending.error, tx.now + wait)
    else:
        outbox.mark_sent(tx, ids)
