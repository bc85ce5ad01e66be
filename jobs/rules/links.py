"""The names by which a job refers to other things."""

from collections.abc import Iterator
from enum import StrEnum

from jobs.model.access import full_name
from jobs.model.definition import JobDefinition


class Link(StrEnum):
    """The value of each kind is the field of a job that holds such names."""

    AFTER = "after"
    AFTER_FAILURE = "after_failure"
    BLACKOUT = "blackouts"
    CHANNEL = "alerts.to"


FOLLOWING = (Link.AFTER, Link.AFTER_FAILURE)


def links_of(job: JobDefinition) -> Iterator[tuple[Link, str]]:
    channels = [full_name(job.team, name) for name in (job.alerts and job.alerts.to) or ()]
    for link, names in (
        (Link.AFTER, job.after),
        (Link.AFTER_FAILURE, job.after_failure),
        (Link.BLACKOUT, job.blackouts),
        (Link.CHANNEL, channels),
    ):
        if names:
            yield from ((link, name) for name in dict.fromkeys(names))
