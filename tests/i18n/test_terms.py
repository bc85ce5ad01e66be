"""Every fixed value that people see has words."""

import re
from pathlib import Path

import pytest

import jobs
from jobs.i18n import terms
from jobs.model.access import Role
from jobs.model.alerts import Delivery
from jobs.model.node import NodeState
from jobs.model.policies import CatchUp, Overlap
from jobs.model.queries import JobState
from jobs.model.run import Status, Trigger
from jobs.store.queue import lost_commits


def audit_actions():
    sources = "".join(path.read_text() for path in Path(jobs.__file__).parent.glob("admin/*.py"))
    sources = re.sub(r'log\.\w+\("', "", sources)
    return re.findall(r'"([a-z]+\.[a-z_]*(?:ed|set|back))"', sources)


@pytest.mark.parametrize(
    ("words", "values"),
    [
        (terms.status, Status),
        (terms.job_state, JobState),
        (terms.node_state, NodeState),
        (terms.delivery, Delivery),
        (terms.trigger, set(Trigger) - {Trigger.MANUAL, Trigger.RERUN}),
        (terms.overlap, Overlap),
        (terms.catch_up, CatchUp),
        (terms.role, Role),
        (terms.audit_action, [*audit_actions(), lost_commits.AUDIT_ACTION]),
    ],
)
def test_each_value_has_words(words, values):
    assert dict(words.choices()).keys() == set(values)
    assert words("from_a_later_release") == "from_a_later_release"
