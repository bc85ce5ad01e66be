"""A reload on HUP that meets an error which nobody foresaw."""

import signal
import sys

from tests.support.marks import on_sqlite
from tests.support.waiting import wait_for

# This stands in for the interpreter, and serves with a reader whose second call fails.
FAULTY_SERVICE = """
from jobs.app import Application
from jobs.settings import Settings

readers = iter([list, lambda: 1 / 0])
Application(Settings.load(), lambda: next(readers)()).run()
"""


@on_sqlite
def test_it_is_logged_and_the_service_goes_on(serve):
    service = serve(prefix=[sys.executable, "-c", FAULTY_SERVICE])
    service.process.send_signal(signal.SIGHUP)
    (failure,) = wait_for(lambda: service.events("reload.failed"))
    assert "ZeroDivisionError" in failure["error"]
    assert service.execute("true")["status"] == "succeeded"
