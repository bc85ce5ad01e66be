"""One method for each thing that the admin API can do."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Self

from jobs.client.address import find_address
from jobs.client.connection import ApiConnection, path
from jobs.client.polling import RunPoller
from jobs.errors import InvalidInputError, UnavailableError
from jobs.model import base, refusals
from jobs.model.access import AuditEntry, NewToken, Secret, Token
from jobs.model.alerts import Alert, Channel, ChannelTest
from jobs.model.attention import Attention
from jobs.model.backfill import Backfill
from jobs.model.base import Page
from jobs.model.calendars import Calendar
from jobs.model.calls import Call, CancelledCalls, ScheduledCall, ScheduledCalls
from jobs.model.definition import JobDefinition
from jobs.model.forecast import Forecast
from jobs.model.history import Difference, Version
from jobs.model.hooks import NewHook
from jobs.model.job import Job
from jobs.model.job_set import ApplyResult
from jobs.model.node import Node, Pool
from jobs.model.preview import Preview
from jobs.model.reports import State
from jobs.model.run import Explanation, Run
from jobs.model.teams import Team
from jobs.model.user import User

Time = datetime | str
Duration = timedelta | str | float


class Client:
    """Talks to a service: the one at `url`, else the one at JOBCLOCK_URL, else the local one.

    A `job` is a name or an id. Lists are iterators, which fetch pages as they go. A failure is a
    `jobs.errors.JobclockError` with a stable `code`.

    `expected_version` is the `version` that a change is based on, or "" for something that must be
    new. If that no longer holds, the change raises ConflictError.

    `wait` and followed output keep trying through an outage of up to `patience` seconds, and call
    `on_outage` when one begins. No other request is repeated.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 60,
        patience: float = 300,
        on_outage: Callable[[UnavailableError], None] | None = None,
    ) -> None:
        self._api = ApiConnection(find_address(url, token), timeout=timeout)
        self._poller = RunPoller(self._api, patience=patience, on_outage=on_outage)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    def attention(self, *, kind: str | None = None, limit: int | None = None) -> Attention:
        """Say what needs attention, with up to `limit` concerns of each kind."""
        return self._api.ask(Attention, "GET", "/attention", query={"kind": kind, "limit": limit})

    # Jobs

    def jobs(
        self,
        text: str | None = None,
        *,
        tag: str | None = None,
        state: str | None = None,
        last_status: str | Sequence[str] | None = None,
        source: str | None = None,
        team: str | None = None,
        limit: int | None = None,
    ) -> Iterator[Job]:
        filters = {"q": text, "tag": tag, "state": state, "last_status": last_status}
        return self._api.items(Page[Job], "/jobs", limit=limit, source=source, team=team, **filters)

    def job(self, job: str) -> Job:
        return self._api.ask(Job, "GET", path("jobs", job))

    def create_job(self, name: str, script: str = "", **fields: Any) -> Job:
        """A job with `steps` needs no script, and nor does an external one."""
        return self._api.ask(Job, "POST", "/jobs", body={"name": name, "script": script, **fields})

    def update_job(self, job: str, /, *, version: int | None = None, **fields: Any) -> Job:
        """Change these fields; None resets one. A stale `version` raises ConflictError."""
        return self._api.ask(Job, "PATCH", path("jobs", job), body={"version": version, **fields})

    def delete_job(self, job: str) -> list[base.Notice]:
        """Return a warning if a served file will bring the job back."""
        return self._api.delete(path("jobs", job))

    def state(self, job: str) -> State:
        """Return the variables that the job's attempts have left for the next one."""
        return self._api.ask(State, "GET", path("jobs", job, "state"))

    def set_state(
        self, job: str, values: Mapping[str, str], *, expected_version: str | None = None
    ) -> State:
        """Replace all of the job's state."""
        body = {"values": dict(values), **_expecting(expected_version)}
        return self._api.ask(State, "PUT", path("jobs", job, "state"), body=body)

    def clear_state(self, job: str) -> None:
        self._api.delete(path("jobs", job, "state"))

    def pause(
        self,
        job: str,
        *,
        reason: str | None = None,
        until: Time | None = None,
        duration: Duration | None = None,
    ) -> Job:
        body = {"reason": reason, "until": until, "duration": duration}
        return self._api.ask(Job, "POST", path("jobs", job, "pause"), body=body)

    def resume(self, job: str) -> Job:
        return self._api.ask(Job, "POST", path("jobs", job, "resume"))

    def why(self, job: str, *, at: Time | None = None, call: str | None = None) -> Explanation:
        query = {"at": at, "call": call}
        return self._api.ask(Explanation, "GET", path("jobs", job, "why"), query=query)

    def apply(
        self,
        jobs: Iterable[JobDefinition | Mapping[str, Any]],
        *,
        pools: Mapping[str, Any] | None = None,
        teams: Mapping[str, Any] | None = None,
        calendars: Mapping[str, Any] | None = None,
        channels: Mapping[str, Any] | None = None,
        secrets: Mapping[str, Any] | None = None,
        source: str | None = None,
        team: str | None = None,
        prune: bool = False,
        dry_run: bool = False,
        not_before: Time | None = None,
        expected_version: str | None = None,
    ) -> ApplyResult:
        """Make the stored jobs match these. If one is refused, nothing changes.

        `expected_version` is the `version` of a dry run, whose changes must still be the same.
        """
        newer = {
            "teams": teams,
            "calendars": calendars,
            "channels": channels,
            "secrets": secrets,
        }
        body = {
            # A node of release 0.1.0 refuses these, even if they are empty.
            **_given(**newer),
            **_unless_none(team=team),
            "jobs": [job.to_data() if isinstance(job, Job) else job for job in jobs],
            "pools": pools or {},
            "source": source,
            "prune": prune,
            "dry_run": dry_run,
            "not_before": not_before,
            **_expecting(expected_version),
        }
        return self._api.ask(ApplyResult, "POST", "/apply", body=body, no_timeout=True)

    def preview(self, cron: str | list[str] | None = None, **fields: Any) -> Preview:
        body = {"cron": cron, **fields}
        return self._api.ask(Preview, "POST", "/schedules/preview", body=body)

    # History

    def versions(self, job: str, *, limit: int | None = None) -> Iterator[Version]:
        """List the job's versions, newest first."""
        return self._api.items(Page[Version], path("jobs", job, "versions"), limit=limit)

    def version(self, job: str, version: int) -> Version:
        return self._api.ask(Version, "GET", path("jobs", job, "versions", version))

    def diff(self, job: str, before: int, after: int) -> Difference:
        query = {"before": before, "after": after}
        return self._api.ask(Difference, "GET", path("jobs", job, "diff"), query=query)

    def roll_back(self, job: str, version: int, *, expected_version: int | None = None) -> Job:
        body = {"version": version, **_expecting(expected_version)}
        return self._api.ask(Job, "POST", path("jobs", job, "rollback"), body=body)

    def audit(
        self,
        *,
        actor: str | None = None,
        action: str | None = None,
        subject: str | None = None,
        search: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
        limit: int | None = None,
    ) -> Iterator[AuditEntry]:
        """List who did what, newest first. `search` is a part of the subject or the actor."""
        filters = {"actor": actor, "action": action, "subject": subject, "q": search}
        return self._api.items(
            Page[AuditEntry], "/audit", limit=limit, since=since, until=until, **filters
        )

    # Runs

    def start(
        self,
        job: str,
        params: Mapping[str, str] | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> Run:
        """Start the job now. A repeated `idempotency_key` returns the run that it first started."""
        headers = _once(idempotency_key)
        body = {"params": dict(params or {})}
        return self._api.ask(Run, "POST", path("jobs", job, "runs"), body=body, headers=headers)

    def rerun(
        self, run_id: int, *, from_failure: bool = False, idempotency_key: str | None = None
    ) -> Run:
        """With `from_failure`, the steps of a workflow that succeeded are not run again."""
        address, body = path("runs", run_id, "rerun"), {"from_failure": from_failure}
        return self._api.ask(Run, "POST", address, body=body, headers=_once(idempotency_key))

    def approve(self, run_id: int, step: str) -> Run:
        return self._api.ask(Run, "POST", path("runs", run_id, "steps", step, "approve"))

    def reject(self, run_id: int, step: str, *, reason: str | None = None) -> Run:
        address = path("runs", run_id, "steps", step, "reject")
        return self._api.ask(Run, "POST", address, body={"reason": reason})

    def stop(self, run_id: int) -> Run:
        return self._api.ask(Run, "POST", path("runs", run_id, "stop"))

    def stop_job(self, job: str) -> list[Run]:
        """Stop every active run of a job."""
        return self._api.ask(Page[Run], "POST", path("jobs", job, "stop")).items

    def runs(
        self,
        job: str | None = None,
        *,
        status: str | Sequence[str] | None = None,
        since: Time | None = None,
        until: Time | None = None,
        search: str | None = None,
        node: str | None = None,
        limit: int | None = None,
    ) -> Iterator[Run]:
        """List runs, newest first. `search` finds their jobs, and `node` is a node's id."""
        filters = {"job": job, "status": status, "since": since, "until": until}
        return self._api.items(Page[Run], "/runs", limit=limit, q=search, node=node, **filters)

    def run(self, run_id: int) -> Run:
        return self._api.ask(Run, "GET", path("runs", run_id))

    def wait(self, run_id: int, *, timeout: float | None = None) -> Run:
        """Return the run once it has ended. Raise TimeoutError after `timeout` seconds."""
        return self._poller.wait(run_id, timeout=timeout)

    def output(
        self,
        run_id: int,
        *,
        step: str | None = None,
        task: int | None = None,
        attempt: int | None = None,
    ) -> str:
        """Return what the run has written so far."""
        pieces = self.stream_output(run_id, follow=False, step=step, task=task, attempt=attempt)
        return b"".join(pieces).decode(errors="replace")

    def stream_output(
        self,
        run_id: int,
        *,
        follow: bool = True,
        tail: int | None = None,
        step: str | None = None,
        task: int | None = None,
        attempt: int | None = None,
    ) -> Iterator[bytes]:
        """Yield the run's output. With `follow`, go on until the run has ended.

        With `tail`, begin with that many of the last lines that it has written so far.
        """
        # A node of release 0.1.0 refuses `step`, even if it is null.
        query = {"task": task, "attempt": attempt, **_unless_none(step=step)}
        if follow or tail is not None:
            yield from self._poller.output(run_id, query, follow=follow, tail=tail)
            return
        with self._api.open("GET", path("runs", run_id, "output"), query=query) as response:
            yield from response.iter_bytes()

    # Calls

    def schedule(
        self,
        job: str,
        *,
        at: Time | None = None,
        delay: Duration | None = None,
        key: str | None = None,
        replace: bool = False,
        params: Mapping[str, str] | None = None,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> ScheduledCall:
        """Ask for one run at a later time. A `key` that waits keeps its call, unless `replace`."""
        body = {"at": at, "delay": delay, "key": key, "replace": replace}
        inputs = {"params": params or {}, "args": args, "kwargs": kwargs or {}}
        address = path("jobs", job, "calls")
        return self._api.ask(ScheduledCall, "POST", address, body=_checked_call(body | inputs))

    def schedule_all(self, job: str, calls: Iterable[Mapping[str, Any]]) -> list[ScheduledCall]:
        """Save up to 1,000 calls, all or none. Each has the fields that `schedule` takes."""
        body = {"calls": list(map(_checked_call, calls))}
        return self._api.ask(ScheduledCalls, "POST", path("jobs", job, "calls"), body=body).calls

    def calls(
        self, job: str, *, search: str | None = None, limit: int | None = None
    ) -> Iterator[Call]:
        """List the calls that wait, in the order in which they are due."""
        return self._api.items(Page[Call], path("jobs", job, "calls"), limit=limit, q=search)

    def cancel_call(self, job: str, key: str) -> None:
        """Raise NotFoundError if no call waits with this key."""
        self._api.delete(path("jobs", job, "calls", key))

    def cancel_calls(self, job: str) -> int:
        """Cancel all of a job's calls, and return their number."""
        address, query = path("jobs", job, "calls"), {"all": True}
        return self._api.ask(CancelledCalls, "DELETE", address, query=query, no_timeout=True).count

    # Alerts

    def channels(self, *, team: str | None = None) -> Iterator[Channel]:
        return self._api.items(Page[Channel], "/channels", team=team)

    def set_channel(
        self,
        name: str,
        url: str | None = None,
        *,
        team: str | None = None,
        expected_version: str | None = None,
        **fields: Any,
    ) -> Channel:
        """Create or replace a channel, whose fields are `language`, `timezone` and `default`.

        Without a `url`, an existing channel keeps the one that it has.
        """
        body = {"url": url, **fields, **_expecting(expected_version)}
        return self._api.ask(
            Channel, "PUT", path("channels", name), query={"team": team}, body=body
        )

    def test_channel(self, name: str, *, team: str | None = None) -> ChannelTest:
        return self._api.ask(
            ChannelTest, "POST", path("channels", name, "test"), query={"team": team}
        )

    def delete_channel(self, name: str, *, team: str | None = None) -> None:
        self._api.delete(path("channels", name), query={"team": team})

    def alerts(
        self,
        job: str | None = None,
        *,
        channel: str | None = None,
        delivery: str | None = None,
        search: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
        limit: int | None = None,
    ) -> Iterator[Alert]:
        """List alerts, newest first. Here `job` must be a name, not an id."""
        filters = {"job": job, "channel": channel, "delivery": delivery, "q": search}
        return self._api.items(
            Page[Alert], "/alerts", limit=limit, since=since, until=until, **filters
        )

    def snooze(
        self, job: str, *, until: Time | None = None, duration: Duration | None = None
    ) -> Job:
        body = {"until": until, "duration": duration}
        return self._api.ask(Job, "POST", path("jobs", job, "snooze"), body=body)

    def unsnooze(self, job: str) -> Job:
        return self._api.ask(Job, "DELETE", path("jobs", job, "snooze"))

    # Calendars, backfills and the forecast

    def calendars(self) -> Iterator[Calendar]:
        return self._api.items(Page[Calendar], "/calendars")

    def set_calendar(
        self, name: str, *, expected_version: str | None = None, **fields: Any
    ) -> Calendar:
        """Create or replace a calendar from its entries, such as `dates`, `holidays` or `ics`."""
        body = {**fields, **_expecting(expected_version)}
        return self._api.ask(Calendar, "PUT", path("calendars", name), body=body)

    def delete_calendar(self, name: str) -> None:
        self._api.delete(path("calendars", name))

    def backfill(
        self, job: str, since: Time, until: Time | None = None, *, dry_run: bool = False
    ) -> Backfill:
        body = {"since": since, "until": until, "dry_run": dry_run}
        return self._api.ask(Backfill, "POST", path("jobs", job, "backfill"), body=body)

    def stop_backfill(self, job: str) -> list[Run]:
        return self._api.ask(Page[Run], "DELETE", path("jobs", job, "backfill")).items

    def forecast(
        self,
        job: str | None = None,
        *,
        since: Time | None = None,
        until: Time | None = None,
        tag: str | None = None,
        limit: int | None = None,
    ) -> Forecast:
        query = {"job": job, "since": since, "until": until, "tag": tag, "limit": limit}
        return self._api.ask(Forecast, "GET", "/forecast", query=query)

    # Access

    def tokens(self) -> Iterator[Token]:
        return self._api.items(Page[Token], "/tokens")

    def create_token(
        self,
        name: str,
        role: str,
        *,
        expires_at: Time | None = None,
        expires_in: Duration | None = None,
        team: str | None = None,
        jobs: Sequence[str] | None = None,
    ) -> NewToken:
        """With `team` or `jobs`, the role holds only there."""
        # An empty list is sent and refused. Left out, it would give the role everywhere.
        scope = _unless_none(team=team, jobs=jobs)
        body = {"name": name, "role": role, "expires_at": expires_at, "expires_in": expires_in}
        return self._api.ask(NewToken, "POST", "/tokens", body=body | scope)

    def revoke_token(self, name: str) -> None:
        self._api.delete(path("tokens", name))

    def users(self) -> Iterator[User]:
        return self._api.items(Page[User], "/users")

    def create_user(
        self, name: str, role: str, password: str, *, teams: Mapping[str, str] | None = None
    ) -> User:
        """With the role "none", the user has only their roles in `teams`."""
        body = {"name": name, "role": role, "password": password, **_given(teams=teams)}
        return self._api.ask(User, "POST", "/users", body=body)

    def update_user(
        self,
        name: str,
        *,
        role: str | None = None,
        teams: Mapping[str, str] | None = None,
        password: str | None = None,
        expected_version: str | None = None,
    ) -> User:
        body = {"role": role, "teams": teams, "password": password, **_expecting(expected_version)}
        return self._api.ask(User, "PATCH", path("users", name), body=body)

    def delete_user(self, name: str) -> None:
        self._api.delete(path("users", name))

    def teams(self) -> Iterator[Team]:
        return self._api.items(Page[Team], "/teams")

    def set_team(self, name: str, *, expected_version: str | None = None, **fields: Any) -> Team:
        """Create or replace a team from its `user`, `labels`, `pools`, `groups` and `trusted`."""
        body = {**fields, **_expecting(expected_version)}
        return self._api.ask(Team, "PUT", path("teams", name), body=body)

    def delete_team(self, name: str) -> None:
        self._api.delete(path("teams", name))

    def secrets(self, *, team: str | None = None) -> Iterator[Secret]:
        return self._api.items(Page[Secret], "/secrets", team=team)

    def set_secret(
        self, name: str, value: str, *, team: str | None = None, expected_version: str | None = None
    ) -> Secret:
        body = {"value": value, **_expecting(expected_version)}
        return self._api.ask(Secret, "PUT", path("secrets", name), query={"team": team}, body=body)

    def delete_secret(self, name: str, *, team: str | None = None) -> list[base.Notice]:
        """Return a warning that names the jobs that still use the secret, if any do."""
        return self._api.delete(path("secrets", name), query={"team": team})

    def create_hook(self, job: str, *, secret: str | None = None) -> NewHook:
        """The job's earlier hook stops working. With a `secret`, requests must be signed."""
        return self._api.ask(NewHook, "POST", path("jobs", job, "hook"), body={"secret": secret})

    def revoke_hook(self, job: str) -> None:
        self._api.delete(path("jobs", job, "hook"))

    # Nodes and pools

    def nodes(self) -> Iterator[Node]:
        return self._api.items(Page[Node], "/nodes")

    def drain(self, node: str) -> list[Node]:
        """Let the nodes with this name or id finish their attempts and claim no more."""
        return self._api.ask(Page[Node], "POST", path("nodes", node, "drain")).items

    def undrain(self, node: str) -> list[Node]:
        return self._api.ask(Page[Node], "DELETE", path("nodes", node, "drain")).items

    def pools(self) -> Iterator[Pool]:
        return self._api.items(Page[Pool], "/pools")

    def set_pool(self, name: str, limit: int, *, expected_version: str | None = None) -> Pool:
        body = {"limit": limit, **_expecting(expected_version)}
        return self._api.ask(Pool, "PUT", path("pools", name), body=body)

    def delete_pool(self, name: str) -> None:
        self._api.delete(path("pools", name))


def _expecting(version: str | int | None) -> dict[str, object]:
    """Leave the field out unless it is wanted, since a node of release 0.1.0 refuses it."""
    return _unless_none(expected_version=version)


def _unless_none(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}


def _once(idempotency_key: str | None) -> dict[str, str]:
    return {} if idempotency_key is None else {"Idempotency-Key": idempotency_key}


def _checked_call(call: Mapping[str, Any]) -> Mapping[str, Any]:
    """Sending would turn a date or a set into JSON, and the function would get something else."""
    for name in ("args", "kwargs"):
        try:
            json.dumps(call.get(name), allow_nan=False)
        except (TypeError, ValueError, RecursionError):
            raise InvalidInputError.at(name, refusals.NOT_JSON) from None
    return call
