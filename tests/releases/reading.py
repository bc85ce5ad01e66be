"""Reads all that a service has, through the released client."""

from datetime import UTC, datetime, timedelta

_LISTS = (
    "jobs",
    "runs",
    "alerts",
    "audit",
    "calendars",
    "channels",
    "nodes",
    "pools",
    "secrets",
    "tokens",
)


def read_everything(client):
    """Each answer, under the call that gave it."""
    answers = {name: getattr(client, name)() for name in _LISTS}

    def ask(method, *arguments):
        answers[method, *arguments] = answer = getattr(client, method)(*arguments)
        return answer

    for job in answers["jobs"]:
        ask("job", job["name"])
        ask("why", job["name"])
        for version in ask("versions", job["name"]):
            ask("version", job["name"], version["version"])
        ask("diff", job["name"], 1, job["version"])
    for run in answers["runs"]:
        ask("run", run["id"])
        ask("output", run["id"])
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    answers["forecast"] = client.forecast(until=tomorrow.isoformat())
    return answers
