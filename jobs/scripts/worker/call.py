"""Calls functions for the supervisor: reads a line of JSON, makes the call, writes a line.

This file is copied out and run by the job's own Python, which may be older than ours and may not
have jobclock. So it needs only the standard library.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import resource
import sys
import time

TYPE_CHECKING = False  # Importing `typing` would add to the start of every call.
if TYPE_CHECKING:
    from typing import Any

_LONGEST_ERROR = 4000
_PR_SET_CHILD_SUBREAPER = 36
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def _find(reference: str) -> Any:
    module, _, path = reference.partition(":")
    return functools.reduce(getattr, path.split("."), importlib.import_module(module))


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _set_up(reference: str) -> None:
    _invoke(_find(reference), [], {})


def _invoke(function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    result = function(*args, **kwargs)
    if not hasattr(result, "__await__"):
        return result

    async def awaited() -> Any:
        return await result

    return _event_loop().run_until_complete(awaited())


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _event_loop() -> Any:
    """One for the life of the process, since a module's connections are tied to their loop."""
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def _answer(call: dict[str, Any], setup: str) -> dict[str, Any]:
    reply: dict[str, Any] = {"exit_code": 0}
    try:
        if setup:
            _set_up(setup)
        function = _find(call["function"])
        reply["started_at"] = time.time()
        result = _invoke(function, call["args"], call["kwargs"])
        if hasattr(result, "to_data") and call["ours"]:
            reply["note"] = result.to_data()
        elif result is not None:
            print(result)
    except SystemExit as request:
        if isinstance(request.code, int):
            reply["exit_code"] = request.code % 256
        elif request.code is not None:
            print(request.code, file=sys.stderr)
            reply["exit_code"] = 1
    except BaseException as error:
        reply["exit_code"] = 1
        explained = getattr(error, "message", None)
        if call["ours"] and explained is not None:
            reply["note"] = explained.to_data()
        else:
            _print_traceback(error)
            # Left out rather than cut: half of a secret would not be masked.
            text = str(error) if len(str(error)) <= _LONGEST_ERROR else "…"
            reply["exception"] = [type(error).__name__, text]
    return reply


def _print_traceback(error: BaseException) -> None:
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)


def _change_environment(old: dict[str, str], new: dict[str, str]) -> None:
    for name in old.keys() - new.keys():
        os.environ.pop(name, None)
    for name, value in new.items() - old.items():
        os.environ[name] = value


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


@functools.lru_cache(maxsize=None)  # noqa: UP033
def adopt_orphans() -> None:
    """On Linux, the orphans among this process's descendants become its own children."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):  # Some builds of Python have no ctypes.
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _has_children() -> bool:
    """If so, the process must end, since that is what ends its group."""
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def main() -> int:
    descriptor = int(os.environ.pop("JOBCLOCK_CHANNEL"))
    os.set_inheritable(descriptor, False)
    setup = os.environ.pop("JOBCLOCK_SETUP", "")
    ourselves, workdir = os.getpid(), os.getcwd()  # noqa: PTH109
    shared = dict(os.environ)
    variables: dict[str, str] = {}
    with os.fdopen(descriptor, "rb") as calls, os.fdopen(os.dup(descriptor), "wb") as replies:
        for line in calls:
            call = json.loads(line)
            if not call["ours"] and workdir not in sys.path:
                sys.path.insert(0, workdir)
            if call["warm"]:
                adopt_orphans()
            wanted = {name: shared[name] for name in variables if name in shared}
            wanted.update(call["env"])
            _change_environment(variables, wanted)
            variables = wanted
            cpu_before = _cpu_seconds()
            answer = _answer(call, setup)
            if os.getpid() != ourselves:  # The function forked, and the copy has returned too.
                return int(answer["exit_code"])
            reply = {"reusable": call["warm"] and not _has_children(), **answer}
            reply["cpu_seconds"] = _cpu_seconds() - cpu_before
            reply["max_rss_bytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT
            replies.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n")
            replies.flush()
            if not reply["reusable"]:
                return int(reply["exit_code"])
            os.chdir(workdir)
    return 0


if __name__ == "__main__":
    sys.exit(main())
