"""The long form of the fault suite."""

import argparse
import pickle
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from datetime import timedelta
from functools import partial
from pathlib import Path

from tests.faults.checks import CHECKS
from tests.faults.trial import CLUSTERS, run_trial

_SHOWN = 5


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--database", choices=CLUSTERS, default="postgresql")
    parser.add_argument("--faults", type=int, default=200, help="at least so many")
    parser.add_argument("--due-times", type=int, default=50_000, help="at least so many")
    parser.add_argument("--jobs", type=int, default=100, help="quick jobs, each due every second")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    struck, kinds = [], CLUSTERS[options.database].FAULTS

    def faults():
        chance = random.Random(options.seed)
        enough_at = time.monotonic() + options.due_times / options.jobs
        while len(struck) < options.faults or time.monotonic() < enough_at:
            struck.extend(chance.choices([*kinds], [*kinds.values()]))
            yield struck[-1]

    folder = Path(tempfile.mkdtemp(prefix="jobclock-faults-"))
    report = partial(print, flush=True)
    report(f"The logs and the evidence are in {folder}, which stays if a check fails.")
    evidence = run_trial(
        folder,
        options.database,
        faults(),
        seed=options.seed,
        quick_jobs=options.jobs,
        report=report,
    )

    (folder / "evidence.pickle").write_bytes(pickle.dumps(evidence))
    seconds = len(evidence.due_times)
    print(f"\n{len(evidence.jobs)} jobs, {seconds} s, {seconds * len(evidence.jobs)} due times")
    _print_counts("faults", struck)
    _print_counts("runs", (run.status for run in evidence.runs))
    _print_counts("attempts", (attempt.status for attempt in evidence.attempts.values()))
    _print_counts("journal lines", (line.event for line in evidence.journal))
    print(f"{evidence.rejoins} times a node was given up and rejoined")
    for name, spans in (("lost", evidence.losses), ("reported", evidence.reported_losses)):
        longest = max((until - since for since, until in spans), default=timedelta())
        print(f"{len(spans)} spans {name}, the longest of {longest.total_seconds():.1f} s")
    repeats = sum(len(starts) - 1 for starts in evidence.starts.values())
    print(f"{repeats} starts were repeats")
    breaches = {check.__name__.replace("_", " "): list(check(evidence)) for check in CHECKS}
    for promise, found in breaches.items():
        print(f"FAILED {len(found)} times: {promise}" if found else f"ok: {promise}")
        for breach in found[:_SHOWN]:
            print(f"    {breach}")
    if any(breaches.values()):
        sys.exit(1)
    shutil.rmtree(folder)


def _print_counts(name, kinds):
    counts = Counter(kinds)
    print(f"{counts.total()} {name}:", ", ".join(f"{n} {kind}" for kind, n in counts.most_common()))


main()
