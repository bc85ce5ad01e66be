"""Has a service write every kind of record that 0.1.0 knows, through the released client.

The service may be a release or today's code. What only today's code can write is in additions.py.
"""

from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from tests.releases.console import Console
from tests.releases.released_client import ReleasedClient
from tests.support.served import Served, set_clock
from tests.support.visitor import PASSWORD
from tests.support.waiting import wait_for

SECRET = "correct horse battery"
OUTAGE = timedelta(hours=3, minutes=30)
ENDLESS = "echo started; sleep 3600"

NIGHTLY = {
    "name": "夜間バックアップ",
    "description": "Copies the shop.",
    "every": "1h",
    "timezone": "Asia/Tokyo",
    "script": 'echo "$DAY ${#KEY}"',
    "params": {"DAY": "today"},
    "secrets": ["KEY"],
    "tags": ["db"],
    "pool": "database",
    "blackouts": ["holidays"],
    "alerts": {"to": ["ops"], "no_success_for": "26h"},
    "annotations": {"owner": "shop"},
}
JOBS = [
    NIGHTLY,
    {"name": "fails", "script": "echo oh no; exit 7", "retry": {"attempts": 2, "delay": "0s"}},
    {"name": "follows", "script": "true", "after_failure": ["fails"]},
    {"name": "slow", "script": ENDLESS, "timeout": "1s"},
    {"name": "endless", "script": ENDLESS},
    {"name": "tasks", "script": "echo $JOB_TASK_INDEX", "tasks": 2, "together": True},
    {"name": "at-boot", "script": "true", "cron": "@reboot"},
    {"name": "at-start", "script": "true", "cron": "@start"},
    {
        "name": "blacked-out",
        "script": "true",
        "every": "1h",
        "blackouts": ["always"],
        "catch_up": "all",
    },
    {"name": "waits", "script": "true", "every": "1d", "pool": "closed"},
    {"name": "paused", "script": "true", "cron": ["H 2 * * *", "0 12 * * mon"]},
    {"name": "removed", "script": "true"},
]


class Filled(NamedTuple):
    service: Served
    """It still runs, and nothing more is due for half an hour."""
    token: str
    """An operator's."""
    cookies: dict[str, str]
    """Those of the signed-in admin `ada`."""


@contextmanager
def filled_service(release, folder, database_url, webhook, *, python=None):
    """The service runs the jobclock of `python`, or today's code."""
    with ExitStack() as stack:

        def serve(**options):
            service = Served(folder, database_url, python=python, **options)
            stack.callback(lambda: print(service.log_path.read_text()[-6000:]))
            stack.callback(service.kill)
            return service.wait_until_ready()

        filled = _fill(serve, release, folder, webhook)
        yield filled
    assert not filled.service.events("duty.failed")


def _fill(serve, release, folder, webhook):
    """A first service lives in the past and is killed, so the second finds an outage behind it."""
    set_clock(folder, datetime.now(UTC) - OUTAGE)
    first = serve(shifted_clock=True, node="old")
    with ReleasedClient(release, first) as client:
        _define(client, webhook)
        _start_endless_run(client)
    first.kill()

    # On PostgreSQL, the first service's attempt becomes lost only after this timeout.
    service = serve(node="old", node_timeout="6s")
    with ReleasedClient(release, service) as client:
        wait_for(lambda: client.runs(status="lost"))
        _end_runs_in_every_way(client)
        _change_jobs(client)
        token = client.create_token("deploy", "operator", expires_in="30d")["token"]
        cookies = _add_users(service)
        _leave_work_unfinished(client)
        wait_for(lambda: _is_quiet(client))
    return Filled(service, token, cookies)


def _define(client, webhook):
    client.set_secret("KEY", SECRET)
    client.set_pool("database", 2)
    client.set_pool("closed", 0)
    client.set_channel("ops", webhook.url, language="de", default=True)
    client.set_calendar("holidays", dates=["2020-12-25"], description="The shop is closed.")
    client.set_calendar(
        "always", weekly=[{}], ranges=[{"start": "2020-01-01", "end": "2020-01-05"}]
    )
    client.apply(JOBS, source="jobs.yaml")


def _start_endless_run(client):
    run_id = client.start("endless")["id"]
    wait_for(lambda: client.output(run_id) and client.run(run_id)["status"] == "running")
    return run_id


def _end_runs_in_every_way(client):
    wait_for(lambda: client.runs(NIGHTLY["name"], status="succeeded"))
    manual = client.start(NIGHTLY["name"], {"DAY": "Monday"}, idempotency_key="once")
    client.wait(manual["id"])
    started = [client.start(name) for name in ("fails", "slow", "tasks", "removed")]
    started += [client.rerun(manual["id"]), client.stop(_start_endless_run(client))]
    for run in started:
        client.wait(run["id"])


def _change_jobs(client):
    client.update_job("paused", timeout="5m")
    client.roll_back("paused", 1)
    client.pause("paused", reason="Moving house", duration="300d")
    client.snooze("slow", duration="30d")
    client.delete_job("removed")


def _add_users(service):
    with Console(service) as admin, Console(service) as stranger:
        admin.submit(service.events("console.setup")[0]["link"], name="ada", password=PASSWORD)
        admin.submit("/users", name="vera", role="viewer", password=PASSWORD).raise_for_status()
        assert not stranger.sign_in("ada", "a wrong guess")
        return dict(admin.cookies)


def _leave_work_unfinished(client):
    """The pool has no places, so the backfill's first runs stay queued and the rest wait."""
    _start_endless_run(client)
    client.backfill("waits", (datetime.now(UTC) - timedelta(days=30)).isoformat())


def _is_quiet(client):
    busy = {run["job"] for run in client.runs(status=["queued", "running"])}
    return busy == {"endless", "waits"} and not client.alerts(delivery="pending")
