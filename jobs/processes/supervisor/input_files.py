"""Files that hold what is too large or too raw for a variable, such as JOB_INPUTS."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from jobs.processes.protocol import Account


class InputFiles:
    """A warm process keeps its paths, and each call finds its own content there."""

    def __init__(self, account: Account | None) -> None:
        # The folder stays ours, or the script's user could make us write through a link.
        self._folder = Path(tempfile.mkdtemp(prefix="jobclock-inputs-"))
        self._account = account
        self._written: dict[str, tuple[str, int]] = {}
        if account:
            self._folder.chmod(0o711)

    def path_for(self, variable: str) -> Path:
        return self._folder / variable

    def write(self, inputs: Mapping[str, str]) -> None:
        for variable, text in inputs.items():
            path = self.path_for(variable)
            with suppress(FileNotFoundError):  # The tasks of one step all get the same.
                if self._written.get(variable) == (text, path.stat().st_ctime_ns):
                    continue
            path.touch(0o600)
            path.write_bytes(text.encode(errors="surrogateescape"))
            if self._account:
                os.chown(path, self._account.uid, self._account.gid)
            self._written[variable] = text, path.stat().st_ctime_ns

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
