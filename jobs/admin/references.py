"""Checks the jobs, calendars and channels that definitions name."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from jobs.errors import ConflictError, Problem
from jobs.messages import Message, excerpt, message
from jobs.model import refusals
from jobs.model.access import EVERYTHING, full_name
from jobs.model.alerts import MAIL_CHANNEL, channel_not_found
from jobs.model.calendars import calendar_not_found
from jobs.model.definition import JobDefinition
from jobs.rules.blackouts import UnreadableCalendar
from jobs.rules.links import FOLLOWING, Link, links_of
from jobs.rules.stored_job import StoredJob
from jobs.store.alerts import channels
from jobs.store.catalog import calendars, jobs, links
from jobs.store.db.transaction import Transaction


class Fault(NamedTuple):
    job: str
    link: Link
    message: Message
    missing: str | None = None
    """The name of a calendar or channel that does not exist."""

    def problem(self, prefix: str = "") -> Problem:
        return Problem(self.message, prefix + self.link.value)


def faults(tx: Transaction, before: Sequence[StoredJob], after: Sequence[StoredJob]) -> list[Fault]:
    """Return what would be wrong if the jobs `before` were replaced by the jobs `after`."""
    had = {(job.id, *link) for job in before for link in links_of(job.definition)}
    named = [(job, *link) for job in after for link in links_of(job.definition)]
    gone = {job.name for job in before} - {job.name for job in after}
    # A served file may have left a job with a missing channel, which must not block a pause.
    fresh = [(job.name, link, name) for job, link, name in named if (job.id, link, name) not in had]
    found = list(_unknown_resources(tx, fresh))
    following = [(job.name, link, name) for job, link, name in named if link in FOLLOWING]
    teams = {job.name: job.team for job in after}
    # For the jobs that follow it, one that leaves their team is as good as gone.
    gone |= {job.name for job in before if teams.get(job.name, job.team) != job.team}
    if following or gone:
        changed = {job.name for job in (*before, *after)}
        found += _broken_chains(tx, following, teams, changed=changed, gone=gone)
    return found


def missing_channels(tx: Transaction, job: JobDefinition) -> list[Message]:
    if not job.alerts:
        return []
    wanted = [*(job.alerts.to or ()), *([MAIL_CHANNEL] if job.alerts.mail_to else ())]
    known = channels.by_name(tx)
    names = dict.fromkeys(full_name(job.team, name) for name in wanted)
    return [channel_not_found(name) for name in names if name not in known]


def calendar_warnings(tx: Transaction, job: JobDefinition) -> list[Message]:
    found = (
        each.cause if isinstance(each, UnreadableCalendar) else each.running_out(name, tx.now)
        for name, each in calendars.by_name(tx, job.blackouts).items()
    )
    return list(filter(None, found))


def refuse_if_used(tx: Transaction, link: Link, name: str) -> None:
    if job := links.one_user_of(tx, EVERYTHING, link, name):
        raise ConflictError(still_named(name, job))


def _unknown_resources(tx: Transaction, named: Sequence[tuple[str, Link, str]]) -> Iterator[Fault]:
    used = {link for _, link, _ in named}
    known_calendars = calendars.by_name(tx) if Link.BLACKOUT in used else {}
    known_channels = channels.by_name(tx) if Link.CHANNEL in used else {}
    for job, link, name in named:
        if link is Link.BLACKOUT and name not in known_calendars:
            yield Fault(job, link, calendar_not_found(name), name)
        elif link is Link.CHANNEL and name not in known_channels:
            yield Fault(job, link, channel_not_found(name), name)


def _broken_chains(
    tx: Transaction,
    following: Sequence[tuple[str, Link, str]],
    teams: Mapping[str, str | None],
    *,
    changed: set[str],
    gone: Collection[str],
) -> Iterator[Fault]:
    """`teams` has the team of each job that is saved."""
    graph = {job: of for job, of in links.leaders_by_follower(tx).items() if job not in changed}
    for job, leaders in graph.items():
        if lost := leaders.intersection(gone):
            raise ConflictError(still_named(min(lost), job))
    others = {leader for *_, leader in following} - changed
    known = {**teams, **{job.name: job.team for job in jobs.find_all(tx, "name", others)}}
    for job, link, leader in following:
        # A follower gets its leader's values, so the two must be of one team.
        if leader in known and known[leader] == teams[job]:
            graph.setdefault(job, set()).add(leader)
        elif teams[job] or leader in known:
            unknown = message(
                "leader_outside_team",
                "There is no job “{name}” in this job's team.",
                name=excerpt(leader),
            )
            yield Fault(job, link, unknown)
        else:
            yield Fault(job, link, refusals.job_not_found(leader))
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        circle: list[str] = error.args[1]
        refusal = message(
            "follow_up_cycle",
            "These jobs would follow each other in a circle: {jobs}",
            jobs=excerpt(" → ".join(circle)),
        )
        members = set(circle)
        job, link, _ = next(each for each in following if {each[0], each[2]} <= members)
        yield Fault(job, link, refusal)


def still_named(name: str, job: str) -> Message:
    return message(
        "still_named", "The job “{job}” still names “{name}”. Change it first.", job=job, name=name
    )
