"""Finds all that an apply of some files would, by trying it on an empty database of its own."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jobs.admin.apply import Applier
from jobs.admin.team_of_set import owned_by
from jobs.admin.tokens import MACHINE_ADMIN
from jobs.errors import InvalidInputError, Problem
from jobs.formats.job_file import JobFile, apply_request
from jobs.messages import verbatim
from jobs.model.access import split_name
from jobs.model.base import Notice
from jobs.model.job_set import JobSet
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

    def warnings_of(self, files: Sequence[JobFile], team: str | None = None) -> list[Problem]:
        """Raise InvalidInputError if an apply would."""
        whole, request = JobFile.joining(files, source=""), apply_request(files)
        # What a file only declares is taken as set in the real installation.
        for channel in request["channels"].values():
            channel["url"] = channel.get("url") or _SOMEWHERE
        request["secrets"] = dict.fromkeys(request["secrets"], _SOMEWHERE)
        if team:
            request["jobs"] = [{"team": team, **job} for job in request["jobs"]]
            request |= {
                section: owned_by(team, request[section]) for section in ("channels", "secrets")
            }
        if not request["teams"]:  # A team's own files cannot define it.
            request["teams"] = _stand_ins(whole.job_set, team)
            used = (pool for team in request["teams"].values() for pool in team["pools"])
            request["pools"] = dict.fromkeys(used, 1) | request["pools"]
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


def _stand_ins(job_set: JobSet, default: str | None) -> dict[str, dict[str, Any]]:
    """Return each team that the set names, with settings that allow what a team could allow."""
    names = [default, *(split_name(name)[0] for name in (*job_set.channels, *job_set.secrets))]
    found: dict[str, dict[str, Any]] = {
        name: {"trusted": True, "pools": []} for name in names if name
    }
    for job in job_set.jobs:
        if name := job.team or default:
            team = found.setdefault(name, {"trusted": True, "pools": []})
            team["pools"] = sorted(
                {*team["pools"], *(each.pool for each in job.scripts() if each.pool)}
            )
            team["user"] = team.get("user") or job.user
    return found


@contextmanager
def checker(timezone: str) -> Iterator[Checker]:
    with TemporaryDirectory() as folder:
        # The settings of the environment are left out: their database must not be touched.
        settings = Settings.model_construct(home=Path(folder), timezone=timezone, slots=0)
        with closing(Store(settings.database_url)) as store:
            migrate(store)
            yield Checker(Applier(store, settings, Vault("nothing is sealed")))
