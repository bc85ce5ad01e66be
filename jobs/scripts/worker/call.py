"""Calls functions for the supervisor: reads a call, makes it, and writes a line of JSON.

This file is copied out and run by the job's own Python, which may be older than ours and may not
have jobclock. So it needs only the standard library. A warm process wakes with cold processor
caches, and pays for each function that it enters: so a call that goes well never enters `json`.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import marshal
import os
import resource
import sys
from time import time as now  # A function may leave `time.time` patched.

TYPE_CHECKING = False  # Importing `typing` would add to the start of every call.
if TYPE_CHECKING:
    from typing import Any

_LONGEST_ERROR = 4000
_PR_SET_CHILD_SUBREAPER = 36
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_LENGTH_BYTES = 4
_MARSHAL_FORMAT = 2  # Every Python 3 reads this format.
_REPLY = (
    b'{"reusable": %b, "exit_code": %d, "started_at": %.6f, '
    b'"cpu_seconds": %.6f, "max_rss_bytes": %d, "details": %b}\n'
)


def encode_call(function: str, arguments: Any, env: Any, *, ours: bool, warm: bool) -> bytes:
    """Encode a call, in the service. `arguments` is `[args, kwargs]` as plain data."""
    call = marshal.dumps((function, arguments, env, ours, warm), _MARSHAL_FORMAT)
    return len(call).to_bytes(_LENGTH_BYTES, "big") + call


def _find(reference: str) -> Any:
    module, _, path = reference.partition(":")
    return functools.reduce(getattr, path.split("."), _import(module))


_import = functools.lru_cache(maxsize=None)(importlib.import_module)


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
    """Return the process's only event loop, since a module's connections are tied to their loop."""
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def _make_call(
    reference: str, arguments: Any, setup: str, ours: bool, report: str
) -> tuple[int, float, Any]:
    """Call the function, and return the exit code, the start time, and details for the reply.

    The start time is 0 if the function was never entered.
    """
    started_at = 0.0
    try:
        if setup:
            _set_up(setup)
        function = _find(reference)
        started_at = now()
        result = _invoke(function, *arguments)
        if ours and hasattr(result, "to_data"):
            return 0, started_at, {"note": result.to_data()}
        if result is not None:
            print(result)
            if report and isinstance(result, dict):
                _report_values(result, report)
    except SystemExit as request:
        if isinstance(request.code, int) or request.code is None:
            return (request.code or 0) % 256, started_at, None
        print(request.code, file=sys.stderr)
        return 1, started_at, None
    except BaseException as error:
        explained: Any = getattr(error, "message", None)
        if ours and hasattr(explained, "to_data"):
            return 1, started_at, {"note": explained.to_data()}
        _print_traceback(error)
        # A long text is left out rather than cut, since half of a secret would not be masked.
        text = str(error) if len(str(error)) <= _LONGEST_ERROR else "…"
        return 1, started_at, {"exception": [type(error).__name__, text]}
    return 0, started_at, None


def _report_values(values: dict[Any, Any], path: str) -> None:
    """The call has succeeded, so a failure here only leaves a note."""
    try:
        line = json.dumps(values, default=str, skipkeys=True)
        with open(path, "a", encoding="ascii") as report:  # noqa: PTH123
            report.write(f"\n{line}\n")
    except Exception as error:
        print(f"[jobclock] JOB_REPORT: {error!r}", file=sys.stderr)


def _print_traceback(error: BaseException) -> None:
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)


def _change_environment(old: dict[str, str], new: dict[str, str], shared: dict[str, str]) -> None:
    for name in old.keys() - new.keys():
        if name in shared:
            os.environ[name] = shared[name]
        else:
            os.environ.pop(name, None)
    for name, value in new.items():
        if old.get(name) != value:
            os.environ[name] = value


def _usage() -> tuple[float, int]:
    """Return the seconds of processor time that this process has used, and its peak memory."""
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    seconds = own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime
    return seconds, own.ru_maxrss * _RSS_UNIT


def _as_json(details: Any) -> bytes:
    return json.dumps(details, ensure_ascii=False).encode(errors="replace")


@functools.lru_cache(maxsize=None)  # noqa: UP033
def adopt_orphans() -> None:
    """On Linux, make this process the parent of any descendant whose own parent has exited."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):  # Some builds of Python have no ctypes.
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _has_children() -> bool:
    """Return whether a call left children. The worker must then exit, which ends its group."""
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def main() -> int:
    descriptor = int(os.environ.pop("JOBCLOCK_CALL_SOCKET"))
    os.set_inheritable(descriptor, False)
    setup = os.environ.pop("JOBCLOCK_SETUP", "")
    report = os.environ.pop("JOBCLOCK_REPORT", "")
    ourselves, workdir = os.getpid(), os.getcwd()  # noqa: PTH109
    shared = dict(os.environ)
    variables: dict[str, str] = {}
    cpu_before, _ = _usage()
    with os.fdopen(descriptor, "rb") as calls, os.fdopen(os.dup(descriptor), "wb") as replies:
        while length := int.from_bytes(calls.read(_LENGTH_BYTES), "big"):
            function, arguments, env, ours, warm = marshal.loads(calls.read(length))
            if not ours and workdir not in sys.path:
                sys.path.insert(0, workdir)
            if warm:
                adopt_orphans()
            _change_environment(variables, env, shared)
            variables = env
            exit_code, started_at, details = _make_call(function, arguments, setup, ours, report)
            if os.getpid() != ourselves:  # The function forked, and the copy has returned too.
                return exit_code
            reusable = warm and not _has_children()
            cpu, memory = _usage()
            flag, more = b"true" if reusable else b"false", _as_json(details) if details else b"{}"
            replies.write(_REPLY % (flag, exit_code, started_at, cpu - cpu_before, memory, more))
            replies.flush()
            if not reusable:
                return exit_code
            cpu_before = cpu
            os.chdir(workdir)
    return 0


if __name__ == "__main__":
    sys.exit(main())
