"""Turns an attempt into an order for the supervisor: its user, folder and environment."""

import os
import pwd
from collections.abc import Mapping
from functools import lru_cache, partial

from pydantic_core import to_jsonable_python

from jobs.errors import JobclockError
from jobs.messages import message
from jobs.model.definition import JobDefinition
from jobs.model.sizes import bytes_in
from jobs.model.teams import NEEDS_OWN_USER
from jobs.processes.inherited import inherit
from jobs.processes.protocol import Account, Launch, StartOrder
from jobs.processes.report_notes import report_notes
from jobs.processes.supervisor.group_memory import can_measure_memory
from jobs.scripts.registry import ScriptTypes
from jobs.scripts.worker.call import encode_call

# Python holds back what it prints to a pipe, and loses it when a timeout or a stop ends it.
_DEFAULT_ENV = {"PATH": os.defpath, "PYTHONUNBUFFERED": "1"}
_PASSED_ON = ("PATH", "LANG", "LANGUAGE", "TZ", "TZDIR")


class Launcher:
    def __init__(self, script_types: ScriptTypes) -> None:
        self._script_types = script_types
        self._clean_env = _DEFAULT_ENV | {
            name: value
            for name, value in os.environ.items()
            if name in _PASSED_ON or name.startswith("LC_")
        }
        self._notes = report_notes()
        self._inherit = lru_cache(maxsize=256)(partial(inherit, dict(os.environ)))
        try:
            self._own_env = _user_env(pwd.getpwuid(os.geteuid()))
        except KeyError:  # A container's user often has no entry.
            self._own_env = {"HOME": os.environ.get("HOME", "/")}

    def order(
        self,
        order_id: int,
        job: JobDefinition,
        *,
        variables: dict[str, str],
        secrets: Mapping[str, str],
        state: Mapping[str, str],
        inputs: Mapping[str, str] | None = None,
        is_trusted: bool = False,
    ) -> StartOrder:
        """Build the order that starts one attempt.

        `variables` are the environment variables that differ from one attempt to the next.
        `inputs` has the text of each file that a variable should name.
        `is_trusted` lets a team's job run as root, or as the service's user.
        """
        if job.memory_limit and not can_measure_memory():
            raise JobclockError(
                message("memory_not_measurable", "memory_limit needs Linux, with /proc mounted.")
            )
        program = self._script_types.program(job)
        user_env, account = _look_up_user(job.user) if job.user else (self._own_env, None)
        if job.team and not is_trusted and (account is None or account.uid == 0):
            raise JobclockError(NEEDS_OWN_USER)
        inherited = self._inherit(tuple(job.inherit_env))
        env = {**self._clean_env, **user_env, **program.env, **inherited.env, **job.env, **secrets}
        warm = job.reuse_process and program.call is not None
        if not warm:
            env.update(variables)
        call = None
        if program.call:
            function, args, kwargs, ours = program.call
            arguments = to_jsonable_python([args, kwargs])
            call = encode_call(function, arguments, variables if warm else {}, ours=ours, warm=warm)
        workdir = _workdir(job, env["HOME"])
        source = (program.source.name, program.source.text) if program.source else None
        launch = Launch(
            tuple(program.argv),
            tuple(env.items()),
            workdir,
            account,
            source,
            job.stdin,
            job.nice,
            tuple(inputs or ()),
            job.team,
        )
        return StartOrder(
            order_id,
            _shared(launch) if warm else launch,
            call,
            warm,
            timeout=job.timeout.total_seconds() if job.timeout else None,
            grace=job.stop_grace.total_seconds(),
            keep_children=job.keep_children,
            keep_output=job.keep_output,
            secrets=(*secrets.values(), *inherited.secrets),
            memory_limit=bytes_in(job.memory_limit) if job.memory_limit else None,
            state=state,
            notes=self._notes,
            inputs=inputs or {},
        )


def _look_up_user(name: str) -> tuple[dict[str, str], Account | None]:
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        raise JobclockError(
            message("unknown_user", "This machine has no user “{name}”.", name=name)
        ) from None
    if user.pw_uid == os.geteuid():
        return _user_env(user), None
    if os.geteuid() != 0:
        raise JobclockError(
            message(
                "cannot_assume_user",
                "The service does not run as root, so it cannot run a job as “{name}”.",
                name=name,
            )
        )
    groups = tuple(os.getgrouplist(name, user.pw_gid))
    return _user_env(user), Account(user.pw_uid, user.pw_gid, groups)


def _user_env(user: pwd.struct_passwd) -> dict[str, str]:
    return {"HOME": user.pw_dir, "LOGNAME": user.pw_name, "USER": user.pw_name}


def _workdir(job: JobDefinition, home: str) -> str | None:
    workdir = job.workdir or ("~" if job.user else None)
    if workdir is None or workdir.partition("/")[0] != "~":
        return workdir
    # As under cron, a job still runs if its user, such as nobody, has no home folder.
    if workdir == "~" and not os.path.isdir(home):  # noqa: PTH112
        return "/"
    return home + workdir.removeprefix("~")


@lru_cache(maxsize=256)
def _shared(launch: Launch) -> Launch:
    """Return one object for all equal launches, so that a batch of orders pickles it only once."""
    return launch
