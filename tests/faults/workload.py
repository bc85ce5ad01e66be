"""The jobs that run through the faults, and the journal in which they note what they do."""

import zlib
from datetime import UTC, datetime
from typing import NamedTuple

from tests.support.waiting import lines_of

NODES = ("a", "b", "c")
SURVIVAL = 12
POOL, POOL_LIMIT = "narrow", 2

# Only these jobs have their rows damaged.
DAMAGED = {"rules": "damaged-rules", "definition": "damaged-definition"}
CALLED = ("called", "called-in-turn")
"""These have no schedule, but a call for each second. So the same checks hold for them."""

_CODE = "1 + (NUMBER + 7 * (1$second - 100) + 13 * JOB_TASK_INDEX + 31 * JOB_ATTEMPT) % 100"
_SCRIPT = """\
JOB_TASK_INDEX=$((JOB_TASK_INDEX + ${{FIRST_TASK:-0}}))
me="$JOB_NAME $JOB_DUE_AT $JOB_TASK_INDEX $JOB_ATTEMPT $JOB_RUN_ID $JOB_NODE $(date +%s.%N)"
second=${{JOB_DUE_AT%+*}}; second=${{second##*:}}; code=$(({code}))
echo start $me >> "$JOURNAL"
echo $me
{work}
echo end $me >> "$JOURNAL"
exit $code
"""
# The lock is held by every process of an attempt, so a retry notices any that is left.
_ALONE = """\
exec 9> "$JOURNAL.$JOB_NAME.$JOB_DUE_AT"; flock -n 9 || echo overlap $me >> "$JOURNAL"
"""
_RETRY = {"attempts": 2, "delay": 1}
# A run numbers its tasks as its steps happen to start, so the journal has numbers of its own.
FIRST_TASKS = {None: 0, "list": 10, "beside": 20, "each": 30, "join": 40, "undo": 50, "last": 60}
_LIST = """echo "{\\"items\\": [0, 1, 2], \\"due\\": \\"$JOB_DUE_AT\\"}" >> "$JOB_REPORT\""""
_OWN_VALUES = """[ "$LIST_DUE $JOB_ITEM" = "$JOB_DUE_AT $((JOB_TASK_INDEX - FIRST_TASK))" ] \\
    || echo misled $me >> "$JOURNAL\""""
_OWN_CALL = """[ "$MEANT_FOR $JOB_CALL_KEY" = "$JOB_DUE_AT $JOB_DUE_AT" ] \\
    || echo misled $me >> "$JOURNAL\""""
# Quick jobs take these in turn, so that every rule meets every fault.
_VARIETIES = (
    {},
    {"overlap": "allow"},
    {"overlap": "queue"},
    {"overlap": "replace"},
    {"overlap": "allow", "retry": _RETRY},
    {"catch_up": "all"},
)


class Key(NamedTuple):
    """An attempt, by what stays the same when a failover lets ids be used again."""

    job: str
    due_at: datetime
    task: int
    number: int

    def __str__(self):
        return f"{self.job} {self.due_at.astimezone(UTC).isoformat()} {self.task} {self.number}"

    @property
    def exit_code(self):
        """The same sum as in `_CODE`."""
        total = _number_of(self.job) + 7 * self.due_at.second + 13 * self.task + 31 * self.number
        fails = self.job == "flaky" and self.number == 1
        return 1 + total % 100 + 100 * fails


class Start(NamedTuple):
    """One start of a script, which prints the same words as it notes in the journal."""

    key: Key
    run: int
    node: str
    at: datetime
    words: str

    def __repr__(self):
        return f"<{self.words}>"


class Line(NamedTuple):
    event: str
    start: Start


def read_journal(path):
    """Appends are atomic, so the order of the lines is the order of the events."""
    return [_read_line(*line.split(maxsplit=1)) for line in lines_of(path)]


def _read_line(event, words):
    job, due_at, task, number, run, node, at = words.split()
    key = Key(job, datetime.fromisoformat(due_at), int(task), int(number))
    return Line(event, Start(key, int(run), node, datetime.fromtimestamp(float(at), UTC), words))


def _number_of(job):
    return zlib.crc32(job.encode()) % 100


def workload(journal, quick_jobs):
    def job(name, work, **fields):
        return {
            "name": name,
            "cron": "* * * * * *",
            "script": _SCRIPT.format(code=_CODE, work=work),
            "env": {"JOURNAL": str(journal), "NUMBER": str(_number_of(name))},
            "success_codes": list(range(1, 101)),
            **fields,
        }

    def step(name, work, *needs, **fields):
        script, env = _SCRIPT.format(code=_CODE, work=work), {"FIRST_TASK": FIRST_TASKS[name]}
        return {"name": name, "script": script, "env": env, "needs": list(needs), **fields}

    def warm(name):
        """A warm process runs the same script, so that it can be claimed ahead of a due time."""
        fields = job(name, ":", overlap="allow", script_type="callable", reuse_process=True)
        call = f"raise SystemExit(__import__('subprocess').call({fields['script']!r}, shell=True))"
        return fields | {"script": "builtins:exec", "args": [call]}

    steps = [
        step("list", _LIST),
        step("beside", "sleep 0.3", target="a, b"),
        step("each", _OWN_VALUES, "list", for_each="list.items"),
        step("join", "sleep 0.2", "each", "beside", target="b, c"),
        step("undo", ":", "join", when="failure"),
        step("last", ":", "undo", when="always"),
    ]
    gate = {"name": "gate", "needs": ["list"], "approval": True}
    # A grandchild that never ends by itself, and whose command line names the journal.
    hang = 'tail -f "$JOURNAL" > /dev/null & wait'
    called = {"cron": None, "params": {"MEANT_FOR": "nothing"}}
    surviving = {"survive_restart": True, "retry": _RETRY}
    return [
        *(job(f"quick-{n}", ":", **_VARIETIES[n % len(_VARIETIES)]) for n in range(quick_jobs)),
        *(warm(f"warm-{n}") for n in range(2)),
        *(job(f"pooled-{n}", "sleep 0.4", pool=POOL, retry=_RETRY) for n in range(6)),
        # With these, whichever node is struck has attempts under way.
        *(job(f"slow-{n}", "sleep 1.5", target=n, overlap="allow", retry=_RETRY) for n in NODES),
        *(job(f"hung-{n}", hang, target=n, timeout=4) for n in NODES),
        *(job(f"kept-{n}", _ALONE + "sleep 2.5", target=n, **surviving) for n in NODES),
        job("kept-hung", _ALONE + hang, timeout=SURVIVAL + 4, **surviving),
        job("kept-replaced", _ALONE + "sleep 2.5", overlap="replace", **surviving),
        job("alone", "sleep 1.5", retry=_RETRY),
        job("replaced", "sleep 1.5", overlap="replace"),
        job("flaky", '[ "$JOB_ATTEMPT" = 2 ] || code=$((code + 100))', retry=_RETRY),
        job("spread", "sleep 0.2", tasks=4, retry=_RETRY),
        job("together", "sleep 0.2", tasks=10, together=True, retry=_RETRY),
        job("everywhere", "sleep 0.2", run_on="each"),
        job("flow", ":", steps=steps, overlap="allow"),
        job("flow-retried", ":", steps=steps, retry=_RETRY),
        job("flow-replaced", ":", steps=steps, overlap="replace"),
        job("flow-kept", ":", steps=steps, **surviving),
        job("flow-unapproved", ":", steps=[steps[0], gate], run_timeout=2),
        job("called", _OWN_CALL, **called, overlap="allow", retry=_RETRY),
        job("called-in-turn", _OWN_CALL, **called),
        *(job(name, ":", overlap="allow") for name in DAMAGED.values()),
    ]
