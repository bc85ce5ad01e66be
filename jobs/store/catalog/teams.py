"""Teams, and which jobs they have."""

from collections.abc import Collection, Sequence
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Row, delete, insert, select, update

from jobs.model.access import Scope
from jobs.model.teams import Team, TeamSettings
from jobs.model.versioning import version_of
from jobs.rules.stored_job import StoredJob
from jobs.store.db.batch import among
from jobs.store.db.schema import alerts, audit, job_teams, teams
from jobs.store.db.scopes import channel_in_scope
from jobs.store.db.transaction import Transaction


def by_name(tx: Transaction, scope: Scope, names: Collection[str] | None = None) -> dict[str, Team]:
    if not scope.is_everything:
        names = scope.teams if names is None else scope.teams.intersection(names)
    query = select(teams).order_by(teams.c.name)
    if names is not None:
        query = query.where(among(teams.c.name, names))
    return {row.name: _from_row(row) for row in tx.execute(query)} if names is None or names else {}


def put(tx: Transaction, name: str, settings: TeamSettings, *, by: str) -> None:
    tx.put(teams, name=name, settings=settings.to_data(), updated_by=by, updated_at=tx.now)


def remove(tx: Transaction, name: str) -> None:
    """A later team of the same name must not inherit this one's history."""
    tx.execute(delete(teams).where(teams.c.name == name))
    tx.execute(delete(job_teams).where(job_teams.c.team == name))
    tx.execute(update(audit).where(audit.c.team == name).values(team=None))
    tx.execute(delete(alerts).where(channel_in_scope(Scope(frozenset([name])), alerts.c.channel)))


def assign(tx: Transaction, saved: Sequence[StoredJob]) -> None:
    """Only a job with an earlier version can have had a team."""
    if earlier := [job.id for job in saved if job.version > 1]:
        tx.execute(delete(job_teams).where(among(job_teams.c.job_id, earlier)))
    rows = [{"job_id": job.id, "team": job.team} for job in saved if job.team]
    tx.execute_each(insert(job_teams), rows)


def _from_row(row: Row[*tuple[Any, ...]]) -> Team:
    """Damaged settings leave the team with no user and no trust, so none of its jobs start."""
    facts = {**row._mapping, "version": version_of(row.settings or None)}
    try:
        return Team(**{**(row.settings or {}), **facts})
    except ValidationError:
        return Team(**facts)
