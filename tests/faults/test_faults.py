"""The short form of the fault suite: each kind of fault once."""

import pytest

from tests.faults.checks import CHECKS
from tests.faults.trial import CLUSTERS, run_trial
from tests.support.postgres import postgres_programs


@pytest.mark.parametrize("database", CLUSTERS)
@pytest.mark.timeout(1200)
def test_promises_hold_through_every_kind_of_fault(tmp_path, database):
    if database == "postgresql" and not postgres_programs():
        pytest.skip("PostgreSQL is not installed")
    faults = [*CLUSTERS[database].FAULTS, "kill_until_one_is_adopted"]
    evidence = run_trial(tmp_path, database, faults, seed=1, quick_jobs=6)
    breaches = {check.__name__: list(check(evidence)) for check in CHECKS}
    assert {promise: found for promise, found in breaches.items() if found} == {}
    assert {"succeeded", "lost"} <= {attempt.status for attempt in evidence.attempts.values()}
    assert evidence.adoptions
    assert "keeper_died" in {each.error and each.error.code for each in evidence.attempts.values()}
    assert {"succeeded", "skipped", "stopped"} <= {step.status for step in evidence.steps}
