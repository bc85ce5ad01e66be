"""The fields of a job, typed for editors. docs/jobs.md says what each means."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Any, Literal, Protocol, TypedDict

Duration = timedelta | str | float
"""A text is written like `90s` or `1h30m`, and a number counts seconds."""
Time = datetime | str


class Named(Protocol):
    @property
    def name(self) -> str: ...


class Retry(TypedDict, total=False):
    attempts: int
    delay: Duration
    factor: float
    max_delay: Duration


class Alerts(TypedDict, total=False):
    to: Sequence[str]
    mail_to: Sequence[str]
    after_failures: int
    no_success_for: Duration
    longer_than: Duration
    on_output: bool


class ExpectedValue(TypedDict, total=False):
    at_least: float
    at_most: float
    drop: str


class JobFields(TypedDict, total=False):
    """None takes back a default of the application."""

    name: str
    description: str | None
    tags: Sequence[str]
    sort_order: int
    enabled: bool
    renamed_from: str

    cron: str | Sequence[str]
    cron_days: Literal["either", "both"]
    every: Duration
    at: Time
    timezone: str | tzinfo | None
    not_before: Time | None
    not_after: Time | None
    after: Sequence[str | Named] | Named
    after_failure: Sequence[str | Named] | Named
    jitter: Duration | None
    blackouts: Sequence[str]
    on_blackout: Literal["skip", "previous", "next"]

    python: str | None
    setup: str | None
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    takes_arguments: bool
    reuse_process: bool
    env: Mapping[str, str]
    inherit_env: Sequence[str]
    params: Mapping[str, str]
    secrets: Sequence[str]
    stdin: str | None
    workdir: str | None
    user: str | None

    timeout: Duration | None
    run_timeout: Duration | None
    stop_grace: Duration
    memory_limit: str | None
    nice: int
    success_codes: Sequence[int]
    retry: Retry | None
    overlap: Literal["skip", "queue", "replace", "allow"]
    catch_up: Literal["none", "latest", "all"]
    catch_up_window: Duration
    on_shutdown: Literal["stop", "requeue"]
    survive_restart: bool

    target: str
    run_on: Literal["one", "each"]
    tasks: int
    together: bool
    pool: str | None

    alerts: Alerts | None
    expect: Mapping[str, ExpectedValue]
    keep_for: Duration | None
    team: str | None
    keep_output: bool
    keep_children: bool
    annotations: Mapping[str, str]
