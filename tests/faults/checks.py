"""The promises, checked against the records and the journal. Each check yields its breaches."""

import signal
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tests.faults.workload import CALLED, DAMAGED, POOL_LIMIT, Line
from tests.support.processes import born, is_alive

SECOND = timedelta(seconds=1)


class Span(NamedTuple):
    since: datetime
    until: datetime

    def __str__(self):
        return f"{self.since:%T.%f} to {self.until:%T.%f}"

    def overlaps(self, other):
        return self.since <= other.until and other.since <= self.until


@dataclass
class Evidence:
    jobs: dict[str, dict]
    first_due: datetime
    last_due: datetime
    runs: list
    attempts: dict
    """By their keys."""
    outputs: dict[int, str]
    steps: list
    rewrites: list
    journal: list[Line]
    journal_path: Path
    supervisors: set[tuple[int, str]]
    adoptions: set[int]
    """The runs that a service took over from an earlier one."""
    duty_failures: list[dict]
    rejoins: int
    """One for each freeze, and more if the machine was too busy for a node's heartbeat."""
    losses: list[Span]
    reported_losses: list[Span]

    @property
    def due_times(self):
        return list(each_second(self.first_due, self.last_due))

    @cached_property
    def starts(self):
        """By key, in their order."""
        starts = defaultdict(list)
        for event, start in self.journal:
            if event == "start":
                starts[start.key].append(start)
        return dict(starts)

    @cached_property
    def ended(self):
        return {start for event, start in self.journal if event == "end"}

    @cached_property
    def recorded_starts(self):
        """By key, the start that the record is about. Only the last can be that one.

        After a failover, the same node can get a forgotten attempt again and fail to start it.
        """
        return {
            key: last
            for key, (*_, last) in self.starts.items()
            if (record := self.attempts.get(key))
            and (record.run_id, record.node) == (last.run, last.node)
            and record.status not in ("skipped", "missed")
            and (record.started_at or not self.may_be_forgotten(last))
        }

    def may_be_forgotten(self, start):
        return any(since <= start.at <= until for since, until in self.reported_losses)


def every_due_time_is_covered_once(evidence):
    covered = Counter()
    for run in evidence.runs:
        stretch = list(each_second(run.due_at, run.due_until or run.due_at))
        covered.update((run.job_name, time) for time in stretch)
        if run.due_count not in (None, len(stretch)):
            yield f"run {run.id} counts {run.due_count} due times in a stretch of {len(stretch)}"
    due = Counter((job, time) for time in evidence.due_times for job in evidence.jobs)
    for job, time in (due - covered) + (covered - due):
        if covered[job, time] or job != DAMAGED["rules"]:  # That job is paused while it is damaged.
            yield f"{job} has {covered[job, time]} records for {time}"


def no_attempt_started_twice(evidence):
    """A start may be repeated only if it lies in a span that a node has reported as lost."""
    for key, starts in evidence.starts.items():
        if not all(map(evidence.may_be_forgotten, starts[:-1])):
            yield f"{key} started {len(starts)} times: {starts}"


def every_loss_and_nothing_else_was_reported(evidence):
    for loss in evidence.losses:
        if not any(map(loss.overlaps, evidence.reported_losses)):
            yield f"no node reported {loss}"
    for report in evidence.reported_losses:
        if not any(map(report.overlaps, evidence.losses)):
            yield f"a node reported {report}, in which nothing was lost"


def no_run_is_left_active(evidence):
    yield from (f"run {run.id} is {run.status}" for run in evidence.runs if not run.finished_at)
    yield from (f"{key} is active" for key, row in evidence.attempts.items() if not row.finished_at)


def records_agree_with_the_journal(evidence):
    for key, starts in evidence.starts.items():
        for start in starts:
            if start != evidence.recorded_starts.get(key) and not evidence.may_be_forgotten(start):
                yield f"{start} has the record {evidence.attempts.get(key)}"
    latest = defaultdict(dict)
    for key, record in sorted(evidence.attempts.items()):
        latest[record.run_id][key.task] = record.status
        if record.status == "succeeded" and evidence.recorded_starts.get(key) not in evidence.ended:
            yield f"{key} succeeded without reaching its end"
    for run in evidence.runs:
        statuses = set(latest[run.id].values()) - {"skipped"}
        if run.status == "succeeded" and statuses != {"succeeded"}:
            yield f"run {run.id} succeeded, but its tasks are {latest[run.id]}"


def every_output_and_exit_code_is_its_attempts_own(evidence):
    for key, record in evidence.attempts.items():
        start = evidence.recorded_starts.get(key)
        outputs = {f"{start.words}\n" if start else None}
        codes = {key.exit_code if start in evidence.ended else None}
        if record.status not in ("succeeded", "failed"):  # It was cut short, or never began.
            outputs |= {None}
            codes |= {None, -signal.SIGTERM, -signal.SIGKILL}
        if (
            start
            and evidence.may_be_forgotten(start)
            and evidence.jobs[key.job].get("survive_restart")
        ):
            outputs |= {None}  # It went on through the failover that lost its output.
        if (output := evidence.outputs.get(record.id)) not in outputs:
            yield f"{key} has the output {output!r}, and its start is {start}"
        if record.exit_code not in codes:
            yield f"{key} has the exit code {record.exit_code}, and its own is {key.exit_code}"


def no_stale_result_was_accepted(evidence):
    for row in evidence.rewrites:
        yield f"{row.run_id, row.task, row.number} went from {row.before} to {row.after}"


def no_retry_was_unasked(evidence):
    for key in evidence.attempts:
        job = evidence.jobs[key.job]
        before = evidence.attempts.get(key._replace(number=key.number - 1))
        if key.number > job.get("retry", {}).get("attempts", 1):
            yield f"{key} is more than the job allows"
        if before and before.status == "succeeded" and not job.get("together"):
            yield f"{key} repeats a success"


def no_pool_limit_was_passed(evidence):
    for start, running in _running_at_each_start(evidence):
        pooled = [other for other in running if evidence.jobs[other.key.job].get("pool")]
        if start in pooled and len(pooled) > POOL_LIMIT:
            yield f"{pooled} ran at once"


def no_overlap_rule_was_broken(evidence):
    for start, running in _running_at_each_start(evidence):
        job = evidence.jobs[start.key.job]
        rivals = [each for each in running if each.key.job == job["name"] and each.run != start.run]
        if job.get("run_on") == "each":
            rivals = [other for other in rivals if other.node == start.node]
        if rivals and job.get("overlap") != "allow":
            yield f"{start} came while {rivals} ran"


def no_surviving_attempt_overlapped_its_retry(evidence):
    for event, start in evidence.journal:
        if event == "overlap":
            keys = (start.key._replace(number=number) for number in (1, 2))
            earlier = [
                each for key in keys for each in evidence.starts.get(key, []) if each != start
            ]
            if not any(map(evidence.may_be_forgotten, earlier)):
                yield f"{start} came while {earlier} ran"


def no_step_started_before_its_needs_had_ended(evidence):
    """The journal's order shows it for a need that succeeded, and the records for any other."""
    places = {line: place for place, line in enumerate(evidence.journal)}
    of_steps = defaultdict(list)
    for key, record in evidence.attempts.items():
        of_steps[record.run_id, record.step].append((evidence.recorded_starts.get(key), record))
    for key, start in evidence.recorded_starts.items():
        record = evidence.attempts[key]
        for need in _steps_before(evidence.jobs[key.job], record.step):
            for earlier, of_need in of_steps[record.run_id, need]:
                is_late = of_need.status == "succeeded" and (
                    places.get(("end", earlier), -1) > places["start", start]
                )
                if is_late or not of_need.finished_at or of_need.id > record.id:
                    yield f"{start} came before the end of {need}"


def every_step_ran_as_its_condition_says_with_its_own_values(evidence):
    yield from (
        f"{start} had other values" for event, start in evidence.journal if event == "misled"
    )
    statuses = {(step.run_id, step.name): step.status for step in evidence.steps}
    for run in evidence.runs:
        job = evidence.jobs[run.job_name]
        for step in job["steps"] if run.workflow and not run.stop_reason else ():
            before = {statuses.get((run.id, name)) for name in _steps_before(job, step["name"])}
            is_well = before <= {"succeeded", "skipped"}
            wanted = {"success": is_well, "failure": not is_well, "always": True}
            status = statuses.get((run.id, step["name"]), "skipped")
            if (status != "skipped") != wanted[step.get("when", "success")]:
                yield f"{step['name']} of run {run.id} is {status} after {before}"


def every_call_became_a_run_with_its_own_key(evidence):
    """That each has exactly one run follows from `every_due_time_is_covered_once`."""
    for run in evidence.runs:
        if run.job_name in CALLED:
            if run.status in ("skipped", "missed"):
                yield f"the call of run {run.id} was {run.status}"
            if datetime.fromisoformat(run.call_key) != run.due_at:
                yield f"run {run.id}, due at {run.due_at}, has the key {run.call_key}"


def no_process_is_left(evidence):
    table = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,args="], text=True)
    yield from (row for row in table.splitlines() if str(evidence.journal_path.parent) in row)
    for pid, born_at in evidence.supervisors:
        if is_alive(pid) and born(pid) == born_at:
            yield f"supervisor {pid}"


def no_duty_failed(evidence):
    return map(str, evidence.duty_failures)


CHECKS = (
    every_due_time_is_covered_once,
    no_attempt_started_twice,
    every_loss_and_nothing_else_was_reported,
    no_run_is_left_active,
    records_agree_with_the_journal,
    every_output_and_exit_code_is_its_attempts_own,
    no_stale_result_was_accepted,
    no_retry_was_unasked,
    no_pool_limit_was_passed,
    no_overlap_rule_was_broken,
    no_surviving_attempt_overlapped_its_retry,
    no_step_started_before_its_needs_had_ended,
    every_step_ran_as_its_condition_says_with_its_own_values,
    every_call_became_a_run_with_its_own_key,
    no_process_is_left,
    no_duty_failed,
)


def _steps_before(job, name):
    needs = next((step["needs"] for step in job.get("steps", ()) if step["name"] == name), ())
    return set(needs).union(*(_steps_before(job, need) for need in needs))


def each_second(first, last):
    return (first + n * SECOND for n in range((last - first) // SECOND + 1))


def _running_at_each_start(evidence):
    """Lost and forgotten attempts are left out, since they run on until their node notices."""
    running = {}
    for event, start in evidence.journal:
        key = start.key
        if start != evidence.recorded_starts.get(key) or evidence.attempts[key].status == "lost":
            continue
        if event == "end":
            running.pop(key, None)
        if event != "start":
            continue
        yield start, [*running.values(), start]
        if start in evidence.ended:  # Of one that was killed, only the start is known.
            running[key] = start
