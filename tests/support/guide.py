"""Follows a guide as a reader would: it saves the files, types the commands, and reads the output.

A block whose first line is `# NAME` is a file. A `text` block has lines that the commands before it
must print, in that order, with … for any text. Every command must succeed, unless its block is
marked `sh fails`. One that is marked `sh repeated` is typed again until the lines appear.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from tests.support.processes import free_port
from tests.support.waiting import wait_for

GUIDES = Path(__file__).parents[2] / "docs" / "guides"

_BLOCK = re.compile(r"^```(\w+) ?(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_PROGRAMS = Path(sys.executable).parent
_FAILED, _DONE = "<a command failed>", "<the block is done>"


class Terminal:
    def __init__(self, folder, programs=_PROGRAMS, **variables):
        self.folder = folder / "work"
        self.folder.mkdir()
        self._screen, self._seen = folder / "screen", 0
        env = os.environ | {
            "PATH": f"{programs}:{os.environ['PATH']}",
            "COLUMNS": "200",
            "JOBCLOCK_HOME": str(folder / "home"),
            "JOBCLOCK_PORT": "0",
            **variables,
        }
        with self._screen.open("a") as screen:
            streams = {"stdin": subprocess.PIPE, "stdout": screen, "stderr": screen, "text": True}
            self._shell = subprocess.Popen(
                ["bash"], cwd=self.folder, env=env, start_new_session=True, **streams
            )
        self.type(f"trap 'echo \"{_FAILED}\"' ERR")

    @property
    def printed(self):
        """Since the last commands were typed."""
        return self._screen.read_text()[self._seen :]

    def type(self, commands):
        self._seen = len(self._screen.read_text())
        print(f"{{ {commands}\n}} < /dev/null; echo '{_DONE}'", file=self._shell.stdin, flush=True)
        wait_for(lambda: _DONE in self.printed)

    def shows(self, lines):
        patterns = (".*".join(map(_words, line.split("…"))) for line in lines.splitlines())
        position, printed = 0, self.printed
        for pattern in patterns:
            if not (found := re.compile(pattern).search(printed, position)):
                return False
            position = found.end()
        return True

    def follow(self, guide, replacing=None):
        text = (GUIDES / guide).read_text()
        for old, new in {"8000": str(free_port()), **(replacing or {})}.items():
            text = text.replace(old, new)
        for (kind, mark, body), after in pairwise([*_BLOCK.findall(text), ("", "", "")]):
            if kind == "sh":
                self._run(body, mark, after[2] if after[0] == "text" else "")
            elif name := re.match(r"(?:#|--) (\S+\.\w+)\n", body):
                (self.folder / name[1]).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name[1]).write_text(body)

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self._shell.pid, signal.SIGKILL)
        self._shell.communicate()
        print(self._screen.read_text()[-8000:])

    def _run(self, commands, mark, expected):
        def appears():
            return self.shows(expected) or (mark == "repeated" and self.type(commands))

        self.type(commands)
        if mark != "repeated":
            assert (_FAILED in self.printed) == (mark == "fails"), commands + self.printed
        wait_for(appears)


def _words(text):
    return " +".join(map(re.escape, text.split()))
