"""Which nodes are able to run a job."""

from collections.abc import Iterable

from jobs.model.definition import JobDefinition
from jobs.model.node import Node
from jobs.rules.unreadable import Unreadable


def able_to_run(nodes: Iterable[Node], job: JobDefinition | Unreadable) -> list[Node]:
    """Return the nodes that have the job's script type, or can read a job that this one cannot."""
    if isinstance(job, Unreadable):
        return [node for node in nodes if job.features and node.handles(job.features)]
    able = [node for node in nodes if node.may_run(job.script_type)]
    # Tasks that start together would wait for ever for slots that the able nodes do not have.
    return [] if job.together and sum(node.slots for node in able) < job.tasks else able
