"""Tells one boot of this machine from the next."""

import subprocess
import sys
from pathlib import Path


def boot_id() -> str:
    if sys.platform == "darwin":
        return subprocess.check_output(
            ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], text=True
        ).strip()
    return Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()
