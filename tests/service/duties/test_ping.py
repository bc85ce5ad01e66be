from datetime import timedelta
from itertools import repeat

import pytest
from structlog.testing import capture_logs

from jobs.service.duties.ping import Pinger
from tests.support.marks import on_sqlite
from tests.support.recording_server import recording_server


@on_sqlite
@pytest.mark.parametrize(
    ("status", "body", "warnings"),
    [
        (200, b"OK", []),
        (200, b'{"ok":true}', []),
        (200, repeat(b"a long page " * 1000, 10_000), []),
        (200, b"OK (not found)", [(200, "OK (not found)")]),
        (200, b"OK (rate limited)", [(200, "OK (rate limited)")]),
        (200, b'{"ok":false,"msg":"No monitor hunter2"}', [(200, '"ok":false')]),
        (302, b"", [(302, None)]),
        (404, b"hunter2", [(404, None)]),
    ],
)
def test_a_ping_that_the_monitor_ignores_gives_a_warning(world, status, body, warnings):
    with recording_server() as monitor, capture_logs() as logged:
        monitor.status, monitor.body = status, body
        Pinger(world.store, monitor.url, lambda: True, every=timedelta(minutes=1)).step()
    assert [(entry["status"], entry.get("answer")) for entry in logged] == warnings
