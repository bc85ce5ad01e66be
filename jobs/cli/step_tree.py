"""A workflow's steps as a tree. Each stands under the last step that it needs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from jobs.cli.progress_bar import progress_bar
from jobs.cli.tables import coloured, print_table
from jobs.i18n import _, terms
from jobs.messages import excerpt

if TYPE_CHECKING:
    from jobs.model.run import Run, RunStep
    from jobs.model.step_graph import N

_MOST_TASKS = 10


def print_steps(run: "Run") -> None:
    rows: list[list[object]] = []
    for branch, step, below in tree_of(run.steps):
        took = step.started_at and (step.finished_at or datetime.now(UTC)) - step.started_at
        status = coloured(step.status, terms.step_status)
        rows.append([branch, status, took, " ".join(_about(run, step))])
        rows += _tasks_in_trouble(run, step, below)
    print_table([_("Step"), _("Status"), _("Duration"), _("Report")], rows)


def tree_of(steps: "Sequence[N]") -> "Iterator[tuple[str, N, str]]":
    """Yield each step with its line, and with the start of any further line that it gets."""
    from jobs.model.step_graph import depths, in_order

    depth, children = depths(steps), defaultdict(list)
    for step in in_order(steps):
        children[max(reversed(step.needs), key=depth.__getitem__, default=None)].append(step)

    def walk(parent: str | None, indent: str) -> "Iterator[tuple[str, N, str]]":
        for step in children[parent]:
            is_last = step is children[parent][-1]
            fork, below = ("", "") if not parent else ("└─ ", "   ") if is_last else ("├─ ", "│  ")
            others = [need for need in step.needs if need != parent]
            also = f" (+ {', '.join(others)})" if others else ""
            stem = "│  " if children[step.name] else "   "
            yield f"{indent}{fork}{step.name}{also}", step, indent + below + stem
            yield from walk(step.name, indent + below)

    return walk(None, "")


def _about(run: "Run", step: "RunStep") -> Iterator[str]:
    from jobs.rules.run_reports import progress_of_step

    if step.kept_from:
        yield _("Kept from run {run}.").format(run=step.kept_from)
    if step.approval and step.approval.approved:
        yield _("Approved by {name}.").format(name=step.approval.by)
    if step.description and step.status == "awaiting_approval":
        yield step.description
    if step.reason:
        yield step.reason.detail
    if progress := progress_of_step(run, step.name):
        yield progress_bar(progress)
    if step.values:
        yield values_in_brief(step.values)


def _tasks_in_trouble(run: "Run", step: "RunStep", indent: str) -> list[list[object]]:
    from jobs.model.run import FAILURES

    latest = {each.task: each for each in run.attempts if each.step == step.name}.values()
    failed = [each for each in latest if each.status in FAILURES] if len(latest) > 1 else []
    return [
        [
            f"{indent}[{each.step_task}] {each.item or ''}",
            coloured(each.status, terms.status),
            None,
            each.error and each.error.detail,
        ]
        for each in failed[:_MOST_TASKS]
    ]


def values_in_brief(values: Mapping[str, object]) -> str:
    from jobs.rules.passed_values import as_text

    return excerpt(" ".join(f"{name}={as_text(value)}" for name, value in values.items()))
