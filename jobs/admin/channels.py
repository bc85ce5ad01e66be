"""The channels that alerts go to. Their URLs can be set but never read back."""

from jobs.admin.lookup import find_owner, find_team
from jobs.admin.references import refuse_if_used
from jobs.admin.stale_writes import refuse_if_stale
from jobs.errors import BadValueError, InvalidInputError, NotFoundError
from jobs.messages import message
from jobs.model import refusals
from jobs.model.access import Access, Actor, Role, Scope, full_name, split_name
from jobs.model.alerts import (
    MAIL_CHANNEL,
    AlertKind,
    Channel,
    ChannelRequest,
    ChannelTest,
    channel_not_found,
)
from jobs.model.base import Notice
from jobs.model.fields import normal_name
from jobs.model.requests import KeyName
from jobs.model.teams import TeamSettings
from jobs.model.validation import validated
from jobs.rules.links import Link
from jobs.service.notification import (
    MAIL_SERVICE,
    Notification,
    refuse_unless_plain,
    send_notification,
    service_of,
)
from jobs.store.access import audit
from jobs.store.access.audit import Subject
from jobs.store.alerts import channels, outbox
from jobs.store.alerts.channels import StoredChannel
from jobs.store.alerts.outbox import PendingAlert
from jobs.store.catalog import jobs
from jobs.store.catalog.secrets import Vault
from jobs.store.db.transaction import Transaction
from jobs.store.store import Store


class ChannelAdmin:
    def __init__(self, store: Store, vault: Vault, *, timezone: str) -> None:
        self._store, self._vault, self._timezone = store, vault, timezone

    def listed(self, actor: Actor, team: str | None = None) -> list[Channel]:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            scope = Scope(frozenset([find_team(tx, access, team).name])) if team else access.scope
            return channels.listed(tx, scope)

    def put(self, actor: Actor, name: str, data: object, team: str | None = None) -> Channel:
        access = actor.access(Role.ADMIN)
        with self._store.read() as tx:
            owner, name = find_owner(tx, access, name, team)
        team = owner.name if owner else None
        name = full_name(team, validated(KeyName, {"name": name}).name)
        request = validated(ChannelRequest, data)
        given = (
            (service_for(name, request.url, owner), self._vault.seal(request.url))
            if request.url
            else None
        )
        with self._store.write() as tx:
            jobs.lock_definitions(tx)
            if team:  # It may have been removed meanwhile.
                find_team(tx, access, team)
            old = channels.by_name(tx).get(name)
            refuse_if_stale(name, old, request.expected_version)
            address = given or (old and (old.service, old.sealed))
            if not address:
                raise InvalidInputError.at("url", refusals.REQUIRED)
            zone = request.timezone or self._timezone
            channel = StoredChannel(name, *address, request.language, zone, request.default)
            save_channel(tx, channel, by=actor.name)
            audit.note(tx, actor, "channel.set", _subject(name))
            return next(
                each for each in channels.listed(tx, access.scope) if each.full_name == name
            )

    def delete(self, actor: Actor, name: str, team: str | None = None) -> None:
        access = actor.access(Role.ADMIN)
        with self._store.write() as tx:
            jobs.lock_definitions(tx)
            name = _find(tx, access, name, team).name
            refuse_if_used(tx, Link.CHANNEL, name)
            remove_channel(tx, name)
            audit.note(tx, actor, "channel.deleted", _subject(name))

    def test(self, actor: Actor, name: str, team: str | None = None) -> ChannelTest:
        """Send a message at once, without the outbox, and say how that went."""
        access = actor.access(Role.ADMIN)
        with self._store.read() as tx:
            channel, now = _find(tx, access, name, team), tx.now
        headline = message("alert_test", "This is a test of the channel “{name}”.", name=name)
        alert = PendingAlert(0, AlertKind.TEST, headline, None, None, now, 0)
        error = send_notification(channel, self._vault, Notification([alert]))
        with self._store.write() as tx:
            channels.note_try(tx, channel.name, error)
            audit.note(tx, actor, "channel.tested", _subject(channel.name))
        return ChannelTest(sent=error is None, error=Notice.maybe(error))


def save_channel(tx: Transaction, channel: StoredChannel, *, by: str) -> None:
    """Its waiting alerts are tried again at once, since the change may have mended it."""
    channels.put(tx, channel, by=by)
    outbox.try_again_now(tx, channel.name)


def remove_channel(tx: Transaction, name: str) -> None:
    channels.remove(tx, name)
    outbox.abandon(tx, name, channel_not_found(name))


def _find(tx: Transaction, access: Access, name: str, team: str | None) -> StoredChannel:
    owner, name = find_owner(tx, access, name, team)
    if channel := channels.by_name(tx).get(
        full_name(owner.name if owner else None, normal_name(name))
    ):
        return channel
    raise NotFoundError(channel_not_found(name))


def _subject(name: str) -> Subject:
    return Subject(name, team=split_name(name)[0])


def service_for(name: str, url: str, owner: TeamSettings | None) -> str:
    try:
        if owner and not owner.trusted:
            refuse_unless_plain(url)
        service = service_of(url)
    except BadValueError as error:
        raise InvalidInputError.at("url", error.message) from None
    if split_name(name)[1] == MAIL_CHANNEL and service != MAIL_SERVICE:
        refusal = message(
            "mail_channel_needs_mail",
            "The channel “mail” serves the mail_to of jobs, so it needs a mailto:// or "
            "mailtos:// URL.",
        )
        raise InvalidInputError.at("url", refusal)
    return service
