"""What a team's jobs may do. This is checked when one is saved, and again when it starts."""

from collections.abc import Collection, Iterator
from typing import TypeVar

from jobs.errors import Problem
from jobs.messages import Message, excerpt, message
from jobs.model.definition import JobDefinition
from jobs.model.script_fields import EVERY_NODE, required_labels
from jobs.model.teams import TeamSettings, team_not_found

AnyDefinition = TypeVar("AnyDefinition", bound=JobDefinition)

_NO_INHERITING = message(
    "team_inherits_nothing", "A team's job cannot take variables from the service."
)


def placed(job: AnyDefinition, team: TeamSettings | None) -> AnyDefinition:
    """Give the team's labels to a job that would run on any node."""
    if team and team.labels and not required_labels(job.target):
        return job.model_copy(update={"target": ", ".join(team.labels)})
    return job


def relabelled(job: JobDefinition, old: TeamSettings, new: TeamSettings) -> JobDefinition:
    """A job that has all of its team's labels goes on having all of them."""
    if set(required_labels(job.target)) == set(old.labels) != set(new.labels):
        return placed(job.model_copy(update={"target": EVERY_NODE}), new)
    return job


def breaches(job: JobDefinition, team: TeamSettings) -> Iterator[Problem]:
    found = list(_breaches_of_script(job, team))
    yield from found
    for index, step in enumerate(job.steps):
        for problem in _breaches_of_script(job.as_step(step), team):
            if problem not in found:
                yield Problem(problem.message, f"steps.{index}.{problem.field}")


def as_the_team_runs_it(
    script: JobDefinition, team: TeamSettings | None, known_as: Collection[str]
) -> JobDefinition | Message:
    """Return why it must not start on the node with these labels, if the team has changed since."""
    if team is None:
        return team_not_found(script.team or "")
    if team.labels and set(team.labels).isdisjoint(known_as):
        return _only_its_labels(team)
    for problem in _breaches_of_process(script, team):
        return problem.message
    return script.model_copy(update={"user": team.user})


def _breaches_of_script(script: JobDefinition, team: TeamSettings) -> Iterator[Problem]:
    yield from _breaches_of_process(script, team)
    labels = set(required_labels(script.target))
    if team.labels and not (labels and labels <= set(team.labels)):
        yield Problem(_only_its_labels(team), "target")
    if script.pool and script.pool not in team.pools:
        refusal = message(
            "team_pools_only", "“{name}” is not among the team's pools.", name=excerpt(script.pool)
        )
        yield Problem(refusal, "pool")


def _breaches_of_process(script: JobDefinition, team: TeamSettings) -> Iterator[Problem]:
    if script.user not in (None, team.user):
        refusal = message("team_user_only", "A team's job runs as the team's user. Leave this out.")
        yield Problem(refusal, "user")
    if script.inherit_env:
        yield Problem(_NO_INHERITING, "inherit_env")


def _only_its_labels(team: TeamSettings) -> Message:
    return message(
        "team_labels_only", "The team's jobs run only on: {labels}", labels=", ".join(team.labels)
    )
