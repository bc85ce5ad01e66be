"""Which jobs name which other jobs, calendars and channels. It follows from their definitions."""

from collections.abc import Collection, Sequence

from sqlalchemy import delete, insert, select

from jobs.model.job import StoredJob
from jobs.model.links import FOLLOWING, Link, links_of
from jobs.store.batch import among
from jobs.store.schema import job_links, jobs
from jobs.store.transaction import Transaction


def add(tx: Transaction, saved: Sequence[StoredJob]) -> None:
    rows = [
        {"job_id": job.id, "link": link, "name": name}
        for job in saved
        for link, name in links_of(job.definition)
    ]
    tx.execute_each(insert(job_links), rows)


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
