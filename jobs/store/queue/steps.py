"""The rows that say how far the steps of workflows have come. The caller locks a run to write."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache

from sqlalchemy import Executable, bindparam, select

from jobs.rules.step_state import Steps, StepState
from jobs.store.db.batch import among, columns_for
from jobs.store.db.schema import run_steps
from jobs.store.db.transaction import Transaction, upsert

_OF_RUNS = select(*run_steps.c["run_id", "name"], *columns_for(StepState, run_steps)).where(
    among(run_steps.c.run_id, bindparam("run_ids"))
)


def of_runs(tx: Transaction, run_ids: Collection[int]) -> defaultdict[int, dict[str, StepState]]:
    found: defaultdict[int, dict[str, StepState]] = defaultdict(dict)
    for run_id, name, *state in tx.execute(_OF_RUNS, {"run_ids": run_ids}) if run_ids else ():
        found[run_id][name] = StepState(*state)
    return found


def of_run(tx: Transaction, run_id: int) -> dict[str, StepState]:
    return of_runs(tx, [run_id])[run_id]


def save(tx: Transaction, by_run: dict[int, Steps]) -> None:
    rows = [
        {"run_id": run_id, "name": name, **step._asdict()}
        for run_id, steps in by_run.items()
        for name, step in steps.items()
    ]
    tx.execute_each(_save(tx.on_postgres), rows)


@cache
def _save(on_postgres: bool) -> Executable:
    statement = upsert(run_steps, on_postgres)
    changes = {name: statement.excluded[name] for name in StepState._fields}
    return statement.on_conflict_do_update(index_elements=["run_id", "name"], set_=changes)
