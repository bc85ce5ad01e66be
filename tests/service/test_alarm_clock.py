import threading
import time
from datetime import timedelta

from jobs.service.alarm_clock import AlarmClock


def test_the_alarm_clock_stops_cleanly_while_it_rings(monkeypatch):
    crashes = []
    monkeypatch.setattr(threading, "excepthook", crashes.append)
    ringing, ringers = threading.Event(), []

    def wake():
        ringers.append(threading.current_thread())
        ringing.set()
        time.sleep(0.1)

    alarm = AlarmClock()
    alarm.start()
    alarm.ring_in(timedelta(), wake)
    ringing.wait()
    alarm.stop()
    ringers[0].join()
    assert crashes == []
