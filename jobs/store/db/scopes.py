"""The condition that keeps a query to the jobs that someone may see."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, false, func, or_, select, true

from jobs.model.access import Scope, full_name
from jobs.store.db.batch import among
from jobs.store.db.schema import job_teams
from jobs.store.db.transaction import Transaction


def in_scope(scope: Scope, job_id: ColumnElement[Any]) -> ColumnElement[bool]:
    """A deleted job stays in the scope that it was last in."""
    if scope.is_everything:
        return true()
    of_teams = select(job_teams.c.job_id).where(job_teams.c.team.in_(sorted(scope.teams)))
    return or_(
        false(),
        *([job_id.in_(of_teams.correlate(None))] if scope.teams else []),
        *([job_id.in_(sorted(scope.job_ids))] if scope.job_ids else []),
    )


def channel_in_scope(scope: Scope, name: ColumnElement[Any]) -> ColumnElement[bool]:
    if scope.is_everything:
        return true()
    # LIKE would ignore the letter case on SQLite.
    prefixes = (full_name(team, "") for team in sorted(scope.teams))
    return or_(false(), *(func.substr(name, 1, len(each)) == each for each in prefixes))


def job_ids_in(tx: Transaction, scope: Scope) -> set[str]:
    """The scope must not be everything."""
    of_teams = select(job_teams.c.job_id).where(among(job_teams.c.team, scope.teams))
    return {*tx.execute(of_teams).scalars(), *scope.job_ids}


def teams_of(tx: Transaction, job_ids: Collection[str]) -> dict[str, str]:
    """A job that has no team is left out."""
    return tx.pairs(select(job_teams).where(among(job_teams.c.job_id, job_ids)))
