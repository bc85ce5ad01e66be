"""The variables that differ from one attempt of a job to the next."""

from jobs.i18n import _
from jobs.messages import excerpt
from jobs.processes.zone_variables import zone_variables
from jobs.rules.passed_values import as_text
from jobs.service.held_attempts import HeldAttempt


def variables_of(attempt: HeldAttempt, *, node: str, run_url: str | None) -> dict[str, str]:
    """`run_url` is the address of a run's page, up to its id."""
    claimed, job = attempt.claimed, attempt.job
    # What a script has reported never replaces a secret.
    reported = {**(claimed.state or {}), **attempt.passed.variables}
    variables = {
        **zone_variables(job, claimed.due_at),
        **{name: text for name, text in reported.items() if name not in job.secrets},
        **job.params,
        **(claimed.params or {}),
        **attempt.variables,
        "JOB_NAME": job.name,
        "JOB_RUN_ID": str(claimed.run_id),
        "JOB_DUE_AT": claimed.due_at.isoformat(),
        "JOB_ATTEMPT": str(claimed.number),
        "JOB_TASK_INDEX": str(claimed.task_index),
        "JOB_TASK_COUNT": str(claimed.task_count),
        "JOB_NODE": node,
    }
    if run_url:
        variables["JOB_RUN_URL"] = f"{run_url}{claimed.run_id}"
    if call := (claimed.inputs or {}).get("call"):
        variables["JOB_CALL_KEY"] = call["key"]
    if moved_from := (claimed.inputs or {}).get("moved_from"):
        variables["JOB_MOVED_FROM"] = " ".join(moved_from)
    if (hook := (claimed.inputs or {}).get("hook")) and hook["event"]:
        variables["JOB_HOOK_EVENT"] = hook["event"]
    if claimed.step:
        variables["JOB_STEP"] = claimed.step
    if attempt.passed.items is not None:
        variables["JOB_ITEM"] = as_text(attempt.passed.items[claimed.task_index])
    return variables


def note_on_unset_variables(attempt: HeldAttempt) -> str:
    if not attempt.passed.left_out:
        return ""
    text = _("These variables are not set, since their values are too large or ambiguous: {names}")
    return text.format(names=excerpt(", ".join(attempt.passed.left_out)))
