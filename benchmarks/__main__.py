"""Runs the parts of the benchmark that are named, or all, and prints their figures as JSON."""

import argparse
import json
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import bursts, calls, chart, console, hard_cases, scale, steady, upgrade, workflows
from tests.support.postgres import PostgresServer


def rounded(figures: Any) -> Any:
    if isinstance(figures, dict):
        return {name: rounded(value) for name, value in figures.items()}
    return round(figures, 2) if isinstance(figures, float) else figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help="such as burst or lone; docs/performance.md names them all"
    )
    parser.add_argument("--repeats", type=int, default=5, help="of each burst")
    parser.add_argument("--chart", type=Path, help="draw the part `burst` into this PNG file")
    options = parser.parse_args()

    with TemporaryDirectory() as folder, PostgresServer(durable=True) as server:
        numbers = count()

        def sqlite() -> str:
            return f"sqlite:///{folder}/{next(numbers)}.db"

        def burst(size: int) -> dict[str, Any]:
            return bursts.measure(sqlite, server.new_database, repeats=options.repeats, size=size)

        parts = {
            "burst": lambda: burst(1000),
            "big-burst": lambda: burst(10_000),
            "full": lambda: hard_cases.full(sqlite, server.new_database, repeats=options.repeats),
            "distant": lambda: hard_cases.distant(server.new_database, repeats=options.repeats),
            "lone": lambda: steady.lone(sqlite(), seconds=100),
            "idle": lambda: steady.idle(sqlite()),
            "reports": lambda: steady.beside_reports(sqlite, seconds=40),
            "keepers": lambda: steady.keepers(sqlite, seconds=40),
            "workflows": lambda: workflows.measure(
                sqlite, server.new_database, repeats=options.repeats
            ),
            "calls": lambda: calls.measure(sqlite, server.new_database, repeats=options.repeats),
            "scale": lambda: scale.measure(sqlite),
            "console": lambda: console.measure(sqlite, server.new_database),
            "upgrade": lambda: upgrade.measure(sqlite, server.new_database),
            "soak": lambda: steady.soak(sqlite(), minutes=10),
        }
        for name in options.parts or parts:
            figures = parts[name]()
            print(json.dumps({name: rounded(figures)}, indent=2), flush=True)
            if name == "burst" and options.chart:
                chart.draw(figures["medians"], "1,000 jobs due at once", options.chart)


main()
