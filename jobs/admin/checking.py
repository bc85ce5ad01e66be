"""Finds all that an apply of some files would, by trying it on an empty database of its own."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from jobs.admin.apply import Applier
from jobs.admin.tokens import MACHINE_ADMIN
from jobs.errors import InvalidInputError, Problem
from jobs.formats.job_file import JobFile, apply_request
from jobs.messages import verbatim
from jobs.model.base import Notice
from jobs.settings import Settings
from jobs.store.catalog.secrets import Vault
from jobs.store.db.migrate import migrate
from jobs.store.store import Store

# Only the real installation knows its nodes.
_ABOUT_NODES = ("missing_target", "missing_script_type")
_SOMEWHERE = {"from_env": "SOMEWHERE"}


class Checker:
    def __init__(self, applier: Applier) -> None:
        self._applier = applier

    def warnings_of(self, files: Sequence[JobFile]) -> list[Problem]:
        """Raise InvalidInputError if an apply would."""
        whole, request = JobFile.joining(files, source=""), apply_request(files)
        # What a file only declares is taken as set in the real installation.
        for channel in request["channels"].values():
            channel["url"] = channel.get("url") or _SOMEWHERE
        request["secrets"] = dict.fromkeys(request["secrets"], _SOMEWHERE)
        try:
            result = self._applier.apply(MACHINE_ADMIN, request | {"dry_run": True})
        except InvalidInputError as error:
            raise InvalidInputError(map(whole.locate, error.problems)) from None

        def located(notice: Notice, field: str) -> Problem:
            return whole.locate(Problem(verbatim(notice.detail, code=notice.code), field))

        places = {job.name: f"jobs.{index}" for index, job in enumerate(whole.job_set.jobs)}
        known = {*_ABOUT_NODES, *(each.message.code for each in whole.warnings)}
        return [
            *whole.warnings,
            *(located(each, f"{each.section}.{each.name}") for each in result.warnings),
            *(
                located(each, places.get(change.name, ""))
                for change in result.changes
                for each in change.warnings
                if each.code not in known
            ),
        ]


@contextmanager
def checker(timezone: str) -> Iterator[Checker]:
    with TemporaryDirectory() as folder:
        # The settings of the environment are left out: their database must not be touched.
        settings = Settings.model_construct(home=Path(folder), timezone=timezone, slots=0)
        with closing(Store(settings.database_url)) as store:
            migrate(store)
            yield Checker(Applier(store, settings, Vault("nothing is sealed")))
