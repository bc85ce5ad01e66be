"""Running under systemd: the unit for this installation, and what the service tells it."""

import os
import re
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

ENVIRONMENT_FILE = "/etc/default/jobclock"

# After the grace, attempts still get their own `stop_grace`, and their results are written.
_AFTER_THE_GRACE = timedelta(seconds=60)

_UNIT = """\
[Unit]
Description=jobclock
Wants=network-online.target
After=network-online.target time-sync.target postgresql.service
StartLimitIntervalSec=0

[Service]
Type=notify
User={user}
WorkingDirectory={workdir}
{environment}
EnvironmentFile={environment_file}
ExecStart={command}
ExecReload=/bin/kill -HUP $MAINPID
Restart=always
RestartSec=5
TimeoutStartSec=600
WatchdogSec=120
KillMode=process
TimeoutStopSec={stop_seconds}
OOMPolicy=continue
LimitNOFILE=65536

[Install]
WantedBy=multi-user.target
"""


def notify(state: str) -> None:
    """Tell systemd of a state such as READY=1. Without systemd, do nothing."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.setblocking(False)
            systemd.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)


def unit(
    command: Sequence[str],
    *,
    user: str,
    workdir: str,
    env: Mapping[str, str],
    has_secrets: bool,
    grace: timedelta,
) -> str:
    """KillMode=process ends the service alone, and leaves keepers and kept children alive."""
    return _UNIT.format(
        user=user,
        workdir=workdir.replace("%", "%%"),
        environment="\n".join(f"Environment={_quoted(f'{name}={env[name]}')}" for name in env),
        # Without its secrets, the service would start on another database or with another key.
        environment_file=ENVIRONMENT_FILE if has_secrets else f"-{ENVIRONMENT_FILE}",
        command=" ".join(_quoted(word).replace("$", "$$") for word in command),
        stop_seconds=round((grace + _AFTER_THE_GRACE).total_seconds()),
    )


def environment_file(env: Mapping[str, str]) -> str:
    """Write the variables with the double quotes of a shell, which systemd reads the same way."""
    escaped = {name: re.sub(r'["\\`$]', r"\\\g<0>", value) for name, value in env.items()}
    return "".join(f'{name}="{value}"\n' for name, value in escaped.items())


def _quoted(word: str) -> str:
    escaped = word.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%"}))
    return f'"{escaped}"'
