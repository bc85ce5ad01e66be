"""The API's fixed values in words, for the command line and the console.

Each kind has its own table, since in many languages a run and a node are not "lost" alike.
"""

from collections.abc import Callable
from functools import cache

from jobs.i18n.language import _, current_language, pgettext


class Terms:
    def __init__(self, table: Callable[[], dict[str, str]]) -> None:
        self._table_in = cache(lambda language: table())

    def __call__(self, value: str) -> str:
        """A value that this release does not know is shown as it is."""
        return self._table_in(current_language()).get(value, value)

    def choices(self) -> list[tuple[str, str]]:
        return list(self._table_in(current_language()).items())


@Terms
def status() -> dict[str, str]:
    """Return the words for the status of a run or an attempt."""
    return {
        "queued": _("Queued"),
        "running": _("Running"),
        "succeeded": _("Succeeded"),
        "failed": _("Failed"),
        "timed_out": _("Timed out"),
        "stopped": _("Stopped"),
        "lost": _("Lost"),
        "skipped": _("Skipped"),
        "missed": _("Missed"),
    }


@Terms
def step_status() -> dict[str, str]:
    return {
        # Translators: a step that waits for the steps before it.
        "waiting": _("Waiting"),
        "awaiting_approval": _("Waiting for approval"),
        **dict(status.choices()),
    }


@Terms
def job_state() -> dict[str, str]:
    return {
        "enabled": _("Enabled"),
        "paused": _("Paused"),
        "running": pgettext("of a job", "Running"),
        "failing": pgettext("of a job", "Failing"),
        "unreadable": _("Unreadable"),
    }


@Terms
def node_state() -> dict[str, str]:
    return {
        # Translators: a node that is running and takes work.
        "live": _("Live"),
        # Translators: a node that finishes its work and takes no more.
        "draining": _("Draining"),
        "stopped": pgettext("of a node", "Stopped"),
        "lost": pgettext("of a node", "Lost"),
    }


@Terms
def concern() -> dict[str, str]:
    """Return the heading for each kind of concern."""
    return {
        "unreadable": pgettext("heading of a list", "Unreadable"),
        "failing": _("Failing"),
        "unexpected": _("Unexpected values"),
        "missed": pgettext("heading of a list", "Missed"),
        # Translators: runs that cannot go on.
        "stuck": _("Stuck"),
        "undelivered": _("Undelivered alerts"),
        "lost_node": _("Lost nodes"),
        "approval": _("Waiting for approval"),
        "calendar_ending": _("Calendars that run out"),
        "late": _("Late"),
        "slow": _("Slower than usual"),
        "retrying": _("Waiting to retry"),
    }


@Terms
def delivery() -> dict[str, str]:
    return {
        "pending": _("Not yet sent"),
        # Translators: an alert.
        "sent": _("Sent"),
        # Translators: an alert that will not be tried again.
        "abandoned": _("Abandoned"),
    }


@Terms
def trigger() -> dict[str, str]:
    """Return the words for what started a run, if it was not a person."""
    return {
        "schedule": _("Schedule"),
        "reboot": _("Machine boot"),
        "start": _("Node start"),
        "follow_up": _("Another job"),
        "backfill": _("Backfill"),
        # Translators: a request for one run of a job at a later time, as in a function call.
        "call": _("Call"),
        # Translators: a webhook, an address that another system calls.
        "hook": _("Hook"),
        # Translators: a request by which a job that runs elsewhere says how it went.
        "ping": _("Ping"),
    }


@Terms
def overlap() -> dict[str, str]:
    """Return the words for what happens when a job is due while an earlier run is active."""
    return {
        "skip": _("Skip the new run"),
        "queue": _("Queue the new run"),
        "replace": _("Stop the earlier run"),
        "allow": _("Run both at once"),
    }


@Terms
def catch_up() -> dict[str, str]:
    """Return the words for what happens to the due times that passed while no service ran."""
    return {
        "none": _("Run none of the missed times"),
        "latest": _("Run the latest missed time"),
        "all": _("Run every missed time"),
    }


@Terms
def on_blackout() -> dict[str, str]:
    return {
        "skip": _("Skip it"),
        "previous": _("Move it to the open day before"),
        "next": _("Move it to the next open day"),
    }


@Terms
def role() -> dict[str, str]:
    return {"viewer": _("Viewer"), "operator": _("Operator"), "admin": _("Admin")}


@Terms
def actor_kind() -> dict[str, str]:
    return {
        "user": _("User"),
        "token": _("Token"),
        # Translators: a job file that the service applies when it starts.
        "file": _("Served file"),
        "service": _("Service"),
    }


@Terms
def audit_action() -> dict[str, str]:
    return {
        "job.created": _("Job created"),
        "job.updated": _("Job changed"),
        "job.rolled_back": _("Job rolled back"),
        "job.paused": _("Job paused"),
        "job.resumed": _("Job resumed"),
        "job.state_set": _("State set"),
        "job.snoozed": _("Alerts snoozed"),
        "job.unsnoozed": _("Snooze ended"),
        "job.deleted": _("Job deleted"),
        "run.started": _("Run started"),
        "run.stopped": _("Run stopped"),
        "run.deleted": _("Run deleted"),
        "step.approved": _("Step approved"),
        "step.rejected": _("Step rejected"),
        "calls.cancelled": _("Calls cancelled"),
        "backfill.started": _("Backfill started"),
        "backfill.stopped": _("Backfill stopped"),
        "node.drained": _("Node set to drain"),
        "node.undrained": _("Node resumed"),
        "database.commits_lost": _("The database lost changes"),
        "pool.set": _("Pool saved"),
        "pool.deleted": _("Pool deleted"),
        "calendar.set": _("Calendar saved"),
        "calendar.deleted": _("Calendar deleted"),
        "channel.set": _("Channel saved"),
        "channel.tested": _("Channel tested"),
        "channel.deleted": _("Channel deleted"),
        "secret.set": _("Secret saved"),
        "secret.deleted": _("Secret deleted"),
        "team.set": _("Team saved"),
        "team.deleted": _("Team deleted"),
        "hook.created": _("Hook created"),
        "hook.revoked": _("Hook revoked"),
        "token.created": _("Token created"),
        "token.revoked": _("Token revoked"),
        "user.created": _("User created"),
        "user.role_set": _("Role changed"),
        "user.password_set": _("Password changed"),
        "user.deleted": _("User deleted"),
    }


@Terms
def audit_detail() -> dict[str, str]:
    return {
        "version": _("Version"),
        "fields": _("Fields"),
        "team": _("Team"),
        "teams": _("Teams"),
        "jobs": _("Jobs"),
        "step": _("Step"),
        "reason": _("Reason"),
        "since": pgettext("of a span of time", "From"),
        "until": _("Until"),
        "limit": _("Limit"),
        "renamed_from": _("Earlier name"),
        # Translators: the person whose change to a job was undone by a job file.
        "undoes": _("Undoes a change by"),
        "count": _("Due times"),
        "calls": _("Calls"),
        "key": _("Key"),
        "first": pgettext("of a span of time", "From"),
        "last": pgettext("of a span of time", "To"),
    }
