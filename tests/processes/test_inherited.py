import pytest

from jobs.processes.inherited import inherit
from jobs.processes.supervisor.capture import Masker

SERVICE = {"APP_A": "1", "APP_B": "2", "A[0]": "3", "HOME": "/root"}
SETTINGS = {"JOBCLOCK_PORT": "8080", "jobclock_admin_token": "short"}


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        (["APP_*"], ["APP_A", "APP_B"]),
        (["APP_[A]", "app_?", "ABSENT"], ["APP_A"]),
        (["*"], ["APP_A", "APP_B", "A[0]"]),
        (["JOBCLOCK_*", "JOBCLOCK_POR?", "jobclock*"], []),
        (["A[0]", "HOME", "JOBCLOCK_PORT"], ["A[0]", "HOME", "JOBCLOCK_PORT"]),
    ],
)
def test_a_pattern_matches_neither_settings_nor_the_services_user(wanted, names):
    assert list(inherit(SERVICE | SETTINGS, tuple(wanted)).env) == names


@pytest.mark.parametrize(
    ("name", "value", "masked"),
    [
        ("jobclock_admin_token", "short", ["short"]),
        ("JOBCLOCK_PING_URL", "https://example.com/id", ["https://example.com/id"]),
        ("JOBCLOCK_PORT", "8080", []),
        ("PGPASSWORD", "correct horse", ["correct horse"]),
        ("DATABASE_URL", "postgresql://shop:long-enough@db/shop", ["long-enough"]),
        ("HOMEPAGE", "https://example.com:8443/people/@someone", []),
        ("USE_TOKEN", "true", []),
        ("SORT_KEY", "created_at", []),
    ],
)
def test_credentials_are_masked(name, value, masked):
    assert list(inherit({name: value}, (name,)).secrets) == masked


def test_a_value_that_is_not_utf8_is_masked():
    assert Masker(["caf\udce9"]).feed(b"<caf\xe9>", last=True) == b"<***>"
