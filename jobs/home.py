"""The data folder, which holds the default database and the keys that the first start makes."""

import os
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jobs.errors import SetupError
from jobs.messages import Message, message

ADMIN_TOKEN = "admin-token"
ATTEMPTS = "attempts"
DATABASE = "jobclock.db"
SECRET_KEY = "secret-key"
SERVICE_URL = "url"


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self) -> None:
        with self._errors_explained():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Kubernetes mounts a volume as root's, and only root can change its mode. Any other
            # owner could have put their own keys there, so the error of `chmod` is wanted.
            if self.path.stat().st_uid != 0 or os.geteuid() == 0:
                self.path.chmod(0o700)

    def warning(self) -> Message | None:
        if not self.path.stat().st_mode & stat.S_IWOTH:
            return None
        return message(
            "unprotected_home",
            "Every user can write to the data folder {path}, and so replace its keys.",
            path=str(self.path),
        )

    def create_private_file(self, name: str) -> None:
        """Make an empty file unless it exists. Other users may be able to enter the folder."""
        with self._errors_explained(), suppress(FileExistsError):
            (self.path / name).touch(mode=0o600, exist_ok=False)

    def read(self, name: str) -> str | None:
        with self._errors_explained():
            try:
                return (self.path / name).read_text(encoding="utf-8").strip() or None
            except FileNotFoundError:
                return None

    def write(self, name: str, value: str) -> None:
        with self._draft(value) as draft:
            draft.replace(self.path / name)

    def withdraw(self, name: str, value: str) -> None:
        """Remove a file, unless a node that shares the folder has written it since."""
        if self.read(name) == value:
            (self.path / name).unlink(missing_ok=True)

    def key(self, name: str) -> str:
        """Return the key of that name, and make it first if there is none yet."""
        if key := self.read(name):
            return key
        with self._draft(new_key()) as draft:
            try:
                # Unlike a rename, this fails if a node that shares the folder came first.
                (self.path / name).hardlink_to(draft)
            except FileExistsError:
                if not self.read(name):
                    draft.replace(self.path / name)
        return self.key(name)

    @contextmanager
    def _draft(self, value: str) -> Iterator[Path]:
        """Yield a private file with `value` safely on disk, for the caller to give its name."""
        with self._errors_explained(), tempfile.TemporaryDirectory(dir=self.path) as folder:
            draft = Path(folder) / "draft"
            draft.touch(mode=0o600)
            with draft.open("w", encoding="utf-8") as file:
                print(value, file=file, flush=True)
                os.fsync(file)
            yield draft

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SetupError(
                message(
                    "unusable_home",
                    "The data folder {path} cannot be used: {cause}. Set JOBCLOCK_HOME to a "
                    "folder that this user owns.",
                    path=str(self.path),
                    cause=error.strerror or str(error),
                )
            ) from error


def new_key() -> str:
    # The prefix lets secret scanners know it, and keeps it from starting with "-".
    return f"jc_{secrets.token_urlsafe(32)}"
