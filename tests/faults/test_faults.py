"""The short form of the fault suite: each kind of fault once."""

import pytest

from tests.faults.checks import CHECKS
from tests.faults.cluster import FAULTS, Cluster
from tests.faults.trial import run_trial
from tests.support.postgres import postgres_programs


@pytest.mark.skipif(not postgres_programs(), reason="PostgreSQL is not installed")
@pytest.mark.timeout(1200)
def test_promises_hold_through_every_kind_of_fault(tmp_path):
    evidence = run_trial(
        tmp_path, [*FAULTS, Cluster.kill_until_one_is_adopted], seed=1, quick_jobs=6
    )
    breaches = {check.__name__: list(check(evidence)) for check in CHECKS}
    assert {promise: found for promise, found in breaches.items() if found} == {}
    assert {"succeeded", "lost"} <= {attempt.status for attempt in evidence.attempts.values()}
    assert evidence.adoptions
    assert any("keeper_died" in (each.error or "") for each in evidence.attempts.values())
    assert {"succeeded", "skipped", "stopped"} <= {step.status for step in evidence.steps}
