"""The promises, checked against the records and the journal. Each check yields its breaches."""

import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from tests.faults.workload import POOL_LIMIT, Line
from tests.support.processes import is_alive

SECOND = timedelta(seconds=1)

# The database itself reports each change to an attempt that had ended.
WITNESS = """
CREATE TABLE rewrites (run_id bigint, task int, number int, before text, after text);
CREATE FUNCTION note_rewrite() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO rewrites VALUES (OLD.run_id, OLD.task, OLD.number, OLD.status, NEW.status);
    RETURN NULL;
END $$;
CREATE TRIGGER witness AFTER UPDATE ON attempts FOR EACH ROW
    WHEN (OLD.finished_at IS NOT NULL AND OLD IS DISTINCT FROM NEW) EXECUTE FUNCTION note_rewrite();
"""


@dataclass
class Evidence:
    jobs: dict[str, dict]
    first_due: datetime
    last_due: datetime
    runs: list
    attempts: dict
    """By run, task and number."""
    rewrites: list
    journal: list[Line]
    journal_path: Path
    supervisors: set[int]
    duty_failures: list[dict]
    rejoins: int
    """One for each freeze, and more if the machine was too busy for a node's heartbeat."""

    @property
    def due_times(self):
        return list(_seconds(self.first_due, self.last_due))


def every_due_time_is_covered_once(evidence):
    covered = Counter()
    for run in evidence.runs:
        stretch = list(_seconds(run.due_at, run.due_until or run.due_at))
        covered.update((run.job_name, time) for time in stretch)
        if run.due_count not in (None, len(stretch)):
            yield f"run {run.id} counts {run.due_count} due times in a stretch of {len(stretch)}"
    due = Counter((job, time) for time in evidence.due_times for job in evidence.jobs)
    for job, time in (due - covered) + (covered - due):
        yield f"{job} has {covered[job, time]} records for {time}"


def no_attempt_started_twice(evidence):
    starts = Counter(line.attempt for line in evidence.journal if line.event == "start")
    return (f"{attempt} started {count} times" for attempt, count in starts.items() if count > 1)


def no_run_is_left_active(evidence):
    yield from (f"run {run.id} is {run.status}" for run in evidence.runs if not run.finished_at)
    yield from (f"{key} is active" for key, row in evidence.attempts.items() if not row.finished_at)


def records_agree_with_the_journal(evidence):
    for line in evidence.journal:
        record = evidence.attempts.get(line.attempt)
        if not record or record.node != line.node or record.status in ("skipped", "missed"):
            yield f"{line} has the record {record}"
    ended = {line.attempt for line in evidence.journal if line.event == "end"}
    latest = defaultdict(dict)
    for (run, task, number), record in sorted(evidence.attempts.items()):
        latest[run][task] = record.status
        if record.status == "succeeded" and (run, task, number) not in ended:
            yield f"{run, task, number} succeeded without reaching its end"
    for run in evidence.runs:
        statuses = set(latest[run.id].values()) - {"skipped"}
        if run.status == "succeeded" and statuses != {"succeeded"}:
            yield f"run {run.id} succeeded, but its tasks are {latest[run.id]}"


def no_stale_result_was_accepted(evidence):
    for row in evidence.rewrites:
        yield f"{row.run_id, row.task, row.number} went from {row.before} to {row.after}"


def no_retry_was_unasked(evidence):
    job_of = {run.id: evidence.jobs[run.job_name] for run in evidence.runs}
    for run, task, number in evidence.attempts:
        job, before = job_of[run], evidence.attempts.get((run, task, number - 1))
        if number > job.get("retry", {}).get("attempts", 1):
            yield f"{run, task, number} is more than {job['name']} allows"
        if before and before.status == "succeeded" and not job.get("together"):
            yield f"{run, task, number} repeats a success"


def no_pool_limit_was_passed(evidence):
    for line, running in _running_at_each_start(evidence):
        pooled = [other for other in running if evidence.jobs[other.job].get("pool")]
        if line in pooled and len(pooled) > POOL_LIMIT:
            yield f"{pooled} ran at once"


def no_overlap_rule_was_broken(evidence):
    for line, running in _running_at_each_start(evidence):
        job = evidence.jobs[line.job]
        rivals = [other for other in running if other.job == line.job and other.run != line.run]
        if job.get("run_on") == "each":
            rivals = [other for other in rivals if other.node == line.node]
        if rivals and job.get("overlap") != "allow":
            yield f"{line} came while {rivals} ran"


def no_process_is_left(evidence):
    table = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,args="], text=True)
    yield from (row for row in table.splitlines() if str(evidence.journal_path) in row)
    yield from (f"supervisor {pid}" for pid in evidence.supervisors if is_alive(pid))


def no_duty_failed(evidence):
    return map(str, evidence.duty_failures)


CHECKS = (
    every_due_time_is_covered_once,
    no_attempt_started_twice,
    no_run_is_left_active,
    records_agree_with_the_journal,
    no_stale_result_was_accepted,
    no_retry_was_unasked,
    no_pool_limit_was_passed,
    no_overlap_rule_was_broken,
    no_process_is_left,
    no_duty_failed,
)


def _seconds(first, last):
    return (first + n * SECOND for n in range((last - first) // SECOND + 1))


def _running_at_each_start(evidence):
    """Lost attempts are left out, since those of a frozen node run on until it thaws."""
    ended = {line.attempt for line in evidence.journal if line.event == "end"}
    running = {}
    for line in evidence.journal:
        record = evidence.attempts.get(line.attempt)
        if not record or record.status == "lost":
            continue
        if line.event == "end":
            running.pop(line.attempt, None)
            continue
        yield line, [*running.values(), line]
        if line.attempt in ended:  # Of one that was killed, only the start is known.
            running[line.attempt] = line
