"""Makes a job's recovery close the incident that its trouble opened, at services that have them.

Apprise finds an incident by the title or in its memory. A recovery has another title, and may be
sent by another node, so each message gets a key that depends only on the channel and the job.
"""

import hashlib
from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import takewhile
from typing import Any
from urllib.parse import quote

from jobs.model.alerts import AlertKind
from jobs.rules import reasons
from jobs.store.alerts.outbox import PendingAlert

# For each service, this names the attribute in which Apprise keeps an incident's key.
_KEY_ATTRIBUTES = {
    "FireHydrant": "dedup",
    "GoAlert": "dedup",
    "ilert": "dedup",
    "incident.io": "dedup",
    "Jira": "alias",
    "Opsgenie": "alias",
    "OpsiMate": "dedup",
    "Pager Duty": "dedup",
    "PagerTree": "thirdparty",
    "SIGNL4": "external_id",
    "Splunk On-Call": "entity_id",
    "Squadcast": "dedup",
}
# These two have the same API. Each value is the module and the name of Apprise's table of URLs.
_ALIAS_APIS = {
    "Jira": ("apprise.plugins.jira", "JIRA_API_LOOKUP"),
    "Opsgenie": ("apprise.plugins.opsgenie", "OPSGENIE_API_LOOKUP"),
}
_ALIAS_ACTIONS = {"close": "/close", "acknowledge": "/acknowledge", "note": "/notes", "delete": ""}
_ENDED_BY_A_RECOVERY = {AlertKind.FAILING, AlertKind.OVERDUE, AlertKind.BLOCKED}
_FAULTS = {reasons.BROKEN_SCHEDULE_CODE, reasons.UNREADABLE_CALENDAR_CODE}


def fit_for_a_digest(service: str, alerts: Sequence[PendingAlert]) -> Sequence[PendingAlert]:
    """Return the first alerts that may share a message. A recovery in one would close nothing."""
    if service not in _KEY_ATTRIBUTES:
        return alerts
    return list(takewhile(lambda alert: alert.kind is not AlertKind.RECOVERED, alerts))


def tie_to_incident(
    target: Any, given: Mapping[str, Any], channel: str, alerts: Sequence[PendingAlert]
) -> None:
    """Prepare an Apprise service to send the alerts. `given` holds its URL's options, which win."""
    service = str(target.service_name)
    attribute = _KEY_ATTRIBUTES.get(service)
    if attribute is None:
        return
    if not given.get("action"):
        target.action = "map"  # A success then closes an incident, and any other tone opens one.
    own_key = given.get(attribute) and str(given[attribute]).strip("/")
    job_key = own_key or _key(channel, alerts[0].job)
    if not own_key:
        # Trouble that no recovery ends needs its own incident, or it would hide the job's next one.
        is_of_job = len(alerts) == 1 and _concerns_the_jobs_incident(alerts[0])
        single_key = _key(channel, alerts[0].id, alerts[0].created_at.timestamp())
        setattr(target, attribute, job_key if is_of_job else single_key)
    if service in _ALIAS_APIS:
        if "info" not in given.get("mapping", {}):
            target.mapping["info"] = "new"  # A test has no incident to which it could add a note.
        _act_by_alias(target, job_key)


def _concerns_the_jobs_incident(alert: PendingAlert) -> bool:
    if alert.kind is AlertKind.MISSED:
        return alert.reason is not None and alert.reason.code in _FAULTS
    return alert.kind is AlertKind.RECOVERED or alert.kind in _ENDED_BY_A_RECOVERY


def _key(*parts: object) -> str:
    return f"jobclock-{hashlib.sha256(repr(parts).encode()).hexdigest()[:32]}"


def _act_by_alias(target: Any, alias: str) -> None:
    """Replace Apprise's actions on an incident that exists.

    Those know only the incidents that the same object opened. For any other, they make no request
    and report success.
    """
    import requests

    module, table = _ALIAS_APIS[target.service_name]
    url = getattr(import_module(module), table)[target.region_name]
    open_incident = target.send

    def send(body: str, title: str = "", notify_type: str = "info", **options: Any) -> bool:
        action = target.mapping[notify_type] if target.action == "map" else target.action
        if action not in _ALIAS_ACTIONS:
            return bool(open_incident(body, title, notify_type, **options))
        user = {"user": target.user} if target.user else {}
        is_accepted, _ = target._fetch(
            requests.delete if action == "delete" else requests.post,
            f"{url}/{quote(alias, safe='')}{_ALIAS_ACTIONS[action]}",
            {"source": target.app_desc, "note": f"{title}\n{body}", **user},
            {"identifierType": "alias"},
        )
        return bool(is_accepted)

    target.send = send
