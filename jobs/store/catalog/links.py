"""An index of the other jobs, calendars and channels that each job's definition names."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import delete, select

from jobs.model.access import Scope
from jobs.rules.links import FOLLOWING, Link, links_of
from jobs.rules.stored_job import StoredJob
from jobs.store.db.batch import Inserter, among
from jobs.store.db.schema import job_links, jobs
from jobs.store.db.scopes import in_scope
from jobs.store.db.transaction import Transaction


class _Row(NamedTuple):
    job_id: str
    link: Link
    name: str


_insert = Inserter(_Row, job_links)


def add(tx: Transaction, saved: Sequence[StoredJob]) -> None:
    _insert(
        tx, (_Row(job.id, link, name) for job in saved for link, name in links_of(job.definition))
    )


def remove(tx: Transaction, job_ids: Collection[str]) -> None:
    tx.execute(delete(job_links).where(among(job_links.c.job_id, job_ids)))


def one_user_of(tx: Transaction, scope: Scope, link: Link, name: str) -> str | None:
    """Return the name of one job that refers to it, if any does."""
    query = select(jobs.c.name).join_from(job_links, jobs)
    naming = query.where(
        job_links.c.link == link, job_links.c.name == name, in_scope(scope, jobs.c.id)
    )
    return tx.execute(naming.limit(1)).scalar()


def ids_of_followers(tx: Transaction, leaders: Collection[str]) -> set[str]:
    following = among(job_links.c.name, leaders) & job_links.c.link.in_(FOLLOWING)
    return set(tx.execute(select(job_links.c.job_id).where(following)).scalars())


def leaders_by_follower(tx: Transaction) -> dict[str, set[str]]:
    query = select(jobs.c.name, job_links.c.name).join_from(job_links, jobs)
    leaders: dict[str, set[str]] = {}
    for follower, leader in tx.execute(query.where(job_links.c.link.in_(FOLLOWING))):
        leaders.setdefault(follower, set()).add(leader)
    return leaders
