"""Which jobs name which other jobs, calendars and channels. It follows from their definitions."""

from collections.abc import Collection, Sequence

from sqlalchemy import delete, select

from jobs.model.job import StoredJob
from jobs.rules.links import FOLLOWING, Link, links_of
from jobs.store.db.batch import Inserter, among
from jobs.store.db.schema import job_links, jobs
from jobs.store.db.transaction import Transaction

_insert = Inserter(*job_links.c["job_id", "link", "name"])


def add(tx: Transaction, saved: Sequence[StoredJob]) -> None:
    _insert(tx, ((job.id, *link) for job in saved for link in links_of(job.definition)))


def remove(tx: Transaction, job_ids: Collection[str]) -> None:
    tx.execute(delete(job_links).where(among(job_links.c.job_id, job_ids)))


def one_user_of(tx: Transaction, link: Link, name: str) -> str | None:
    """The name of a job that refers to it."""
    query = select(jobs.c.name).join_from(job_links, jobs)
    naming = query.where(job_links.c.link == link, job_links.c.name == name)
    return tx.execute(naming.limit(1)).scalar()


def leaders_by_follower(tx: Transaction) -> dict[str, set[str]]:
    query = select(jobs.c.name, job_links.c.name).join_from(job_links, jobs)
    leaders: dict[str, set[str]] = {}
    for follower, leader in tx.execute(query.where(job_links.c.link.in_(FOLLOWING))):
        leaders.setdefault(follower, set()).add(leader)
    return leaders
