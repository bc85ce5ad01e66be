import time
from pathlib import Path


def wait_for(condition, *, seconds=120):
    """The first true value of `condition()`. The limit only keeps a failure from hanging."""
    deadline, pause = time.monotonic() + seconds, 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            code = getattr(condition, "__code__", condition)
            raise AssertionError(f"Still not true after {seconds} s: {code}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


def lines_of(path):
    return Path(path).read_text().splitlines() if Path(path).exists() else []
