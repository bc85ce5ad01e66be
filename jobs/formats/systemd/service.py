"""Turns the settings of a service into a job's fields, and names those that are left."""

import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

from jobs.errors import BadValueError, Problem
from jobs.formats.systemd.commands import script_of
from jobs.formats.systemd.units import Setting, Unit, at_its_line, raw_words, time_span, unquoted
from jobs.messages import Message, message
from jobs.model import refusals
from jobs.schedule.durations import write_duration

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_CONFINING = re.compile(
    r"Protect|Private|Restrict|SystemCall|Read(Only|Write)|Inaccessible|NoExec|ExecPaths|Bind"
    r"|TemporaryFileSystem|Root(Directory|Image)|NoNewPrivileges|Capabilit|SecureBits|Device"
    r"|LockPersonality|MemoryDenyWrite|IPAddress|SocketBind|DynamicUser|ProcSubset|SELinux|AppArmor"
    r"|Smack|NetworkNamespace|IPCNamespace|KeyringMode|RemoveIPC|MountFlags"
)
_CONDITION = re.compile("Condition|Assert")
_OFF = ("no", "false", "off", "0")


def service_fields(
    service: Unit, filled: Callable[[str], str], *, owner: str | None, delay: timedelta
) -> dict[str, Any]:
    def text(key: str) -> str:
        if not (setting := service.last(key)):
            return ""
        with at_its_line(setting):
            return filled(setting.value)

    def span(*keys: str) -> timedelta | None:
        given = [
            each for each in service.settings if each.key in keys and each is service.last(each.key)
        ]
        for setting in given[-1:]:
            with at_its_line(setting):
                return time_span(setting.value) or None
        return None

    kind = service.text("Type") or "simple"
    if kind not in ("oneshot", "simple", "exec", "idle"):
        service.leave("Type")
    timeout = span("TimeoutStartSec", "TimeoutSec") if kind == "oneshot" else span("RuntimeMaxSec")
    grace = span("TimeoutStopSec")
    script = script_of(service, filled, delay=delay)
    # A made-up user must not become root.
    without_name = "nobody" if service.flag("DynamicUser") else owner or "root"
    service.leave("DynamicUser")
    fields = {
        "description": text("Description"),
        "script": script,
        "env": {"PATH": _PATH, **dict(_variables(service, filled))},
        "workdir": text("WorkingDirectory").removeprefix("-") or ("~" if owner else "/"),
        "user": "root" if text("User") == "0" else text("User") or without_name,
        "timeout": timeout and write_duration(timeout + delay),
        "stop_grace": grace and write_duration(grace),
        "keep_children": kind == "forking" or service.text("KillMode") in ("process", "none"),
        "nice": _matching(service, "Nice", "[0-9]|1[0-9]"),
        "memory_limit": (size := _matching(service, "MemoryMax", "[0-9]+[MGT]")) and f"{size}iB",
    }
    # In a longer script, such a code would end it early and pass for a success.
    if "\n" not in script and (codes := _matching(service, "SuccessExitStatus", "[0-9 ]+")):
        return fields | {"success_codes": [0, *map(int, codes.split())]}
    return fields


def warnings_about(unit: Unit) -> Iterator[Problem]:
    """Call this last, once all that can be carried over has been asked for."""
    unit.each("Documentation")
    left = unit.left_over()
    confining = [
        each for each in left if _CONFINING.match(each.key) and each.value.lower() not in _OFF
    ]
    conditions = [each for each in left if _CONDITION.match(each.key)]
    if confining:
        warning = message(
            "unit_confinement_lost",
            "The job will have more rights than the service had. Nothing confines it as these "
            "did: {names}",
            names=_keys(confining),
        )
        yield _about(confining, warning)
    if conditions:
        warning = message(
            "unit_conditions_lost",
            "The job will run whether or not these hold: {names}",
            names=_keys(conditions),
        )
        yield _about(conditions, warning)
    if others := [each for each in left if each not in (*confining, *conditions)]:
        warning = message(
            "unit_settings_lost", "These are not carried over: {names}", names=_keys(others)
        )
        yield _about(others, warning)
    for setting in unit.each("EnvironmentFile"):
        yield setting.problem(
            message(
                "unit_environment_file",
                "The job reads this file itself, so its user must be allowed to. Each value must "
                "be on one line, with no escapes.",
            )
        )
    for setting in unit.settings:
        if setting.key.startswith("Exec") and re.match("[-@:]*[+!]", setting.value):
            yield setting.problem(
                message(
                    "unit_privileged_command",
                    "This command now runs as the job's user, not as root.",
                )
            )


def _variables(service: Unit, filled: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    for setting in service.each("Environment"):
        with at_its_line(setting):
            for word in raw_words(setting.value):
                name, equals, value = filled(unquoted(word)).partition("=")
                if not (name and equals):
                    raise BadValueError(refusals.not_an_assignment(word))
                yield name, value


def _matching(service: Unit, key: str, pattern: str) -> str | None:
    """A value of any other form is left, to be named with the rest."""
    if len(service.each(key)) == 1 and re.fullmatch(pattern, service.text(key)):
        return service.text(key)
    service.leave(key)
    return None


def _keys(settings: list[Setting]) -> str:
    return ", ".join(each.key for each in settings)


def _about(settings: list[Setting], warning: Message) -> Problem:
    return Problem(warning, file=settings[0].file, line=settings[0].line)
