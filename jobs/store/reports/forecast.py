"""The jobs that a forecast is about."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from jobs.model.access import Scope
from jobs.rules.forecast import JobGroup
from jobs.store.catalog.job_filters import has_tag
from jobs.store.db.batch import among
from jobs.store.db.schema import job_health, jobs
from jobs.store.db.scopes import in_scope
from jobs.store.db.transaction import Transaction


class Selection(NamedTuple):
    scope: Scope
    until: datetime
    job_id: str | None
    tag: str | None


class Member(NamedTuple):
    job_id: str
    job: str
    usual_seconds: float | None


def groups(tx: Transaction, selection: Selection) -> list[JobGroup]:
    query = select(jobs.c.rules, func.count(), func.min(jobs.c.next_run_at))
    grouped = query.where(*_conditions(selection)).group_by(jobs.c.rules)
    return [JobGroup(*row) for row in tx.execute(grouped)]


def members(
    tx: Transaction, selection: Selection, rules: Collection[str], *, limit: int
) -> dict[str, list[Member]]:
    """Return the first `limit` jobs of each group, keyed by the rules that the group shares."""
    place = func.row_number().over(partition_by=jobs.c.rules, order_by=jobs.c["sort_order", "name"])
    ranked = (
        select(*jobs.c["rules", "id", "name"], place.label("place"))
        .where(*_conditions(selection), among(jobs.c.rules, rules))
        .subquery()
    )
    query = (
        select(*ranked.c["rules", "id", "name"], job_health.c.usual_seconds)
        .outerjoin_from(ranked, job_health, job_health.c.job_id == ranked.c.id)
        .where(ranked.c.place <= limit)
        .order_by(ranked.c.place)
    )
    found = defaultdict(list)
    for text, *member in tx.execute(query):
        found[text].append(Member(*member))
    return found


def each_due(
    tx: Transaction, job_ids: Collection[str], *, until: datetime
) -> dict[JobGroup, list[Member]]:
    """Return those of the jobs that are due before `until`, keyed by the due times they share."""
    query = (
        select(*jobs.c["rules", "next_run_at", "id", "name"], job_health.c.usual_seconds)
        .outerjoin_from(jobs, job_health, job_health.c.job_id == jobs.c.id)
        .where(among(jobs.c.id, job_ids), jobs.c.next_run_at < until)
    )
    found = defaultdict(list)
    for rules, next_run_at, *member in tx.execute(query):
        found[JobGroup(rules, 1, next_run_at)].append(Member(*member))
    return found


def _conditions(selection: Selection) -> list[ColumnElement[bool]]:
    conditions = [jobs.c.next_run_at < selection.until, in_scope(selection.scope, jobs.c.id)]
    if selection.job_id:
        conditions.append(jobs.c.id == selection.job_id)
    if selection.tag:
        conditions.append(has_tag(selection.tag))
    return conditions
