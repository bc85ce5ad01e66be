"""The jobs that run through the faults, and the journal in which they note what they do."""

from typing import NamedTuple

from tests.support.waiting import lines_of

NODES = ("a", "b", "c")
POOL, POOL_LIMIT = "narrow", 2

_NOTE = 'echo {} $JOB_NAME $JOB_RUN_ID $JOB_TASK_INDEX $JOB_ATTEMPT $JOB_NODE >> "$JOURNAL"'
_RETRY = {"attempts": 2, "delay": 1}
# Quick jobs take these in turn, so that every rule meets every fault.
_VARIETIES = (
    {},
    {"overlap": "allow"},
    {"overlap": "queue"},
    {"overlap": "replace"},
    {"overlap": "allow", "retry": _RETRY},
    {"catch_up": "all"},
)


class Line(NamedTuple):
    event: str
    job: str
    run: int
    task: int
    number: int
    node: str

    @property
    def attempt(self):
        return self.run, self.task, self.number


def read_journal(path):
    """Appends are atomic, so the order of the lines is the order of the events."""
    return [
        Line(event, job, int(run), int(task), int(number), node)
        for event, job, run, task, number, node in map(str.split, lines_of(path))
    ]


def workload(journal, quick_jobs):
    def job(name, work, **fields):
        return {
            "name": name,
            "cron": "* * * * * *",
            "script": "\n".join([_NOTE.format("start"), work, _NOTE.format("end")]),
            "env": {"JOURNAL": str(journal)},
            **fields,
        }

    # A grandchild that never ends by itself, and whose command line names the journal.
    hang = 'tail -f "$JOURNAL" > /dev/null & wait'
    return [
        *(job(f"quick-{n}", ":", **_VARIETIES[n % len(_VARIETIES)]) for n in range(quick_jobs)),
        *(job(f"pooled-{n}", "sleep 0.4", pool=POOL, retry=_RETRY) for n in range(6)),
        # With these, whichever node is struck has attempts under way.
        *(job(f"slow-{n}", "sleep 1.5", target=n, overlap="allow", retry=_RETRY) for n in NODES),
        *(job(f"hung-{n}", hang, target=n, timeout=4) for n in NODES),
        job("alone", "sleep 1.5", retry=_RETRY),
        job("replaced", "sleep 1.5", overlap="replace"),
        job("flaky", '[ "$JOB_ATTEMPT" = 2 ] || exit 1', retry=_RETRY),
        job("spread", "sleep 0.2", tasks=4, retry=_RETRY),
        job("gang", "sleep 0.2", tasks=10, together=True, retry=_RETRY),
        job("everywhere", "sleep 0.2", run_on="each"),
    ]
