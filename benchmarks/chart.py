"""The chart of docs/performance.md."""

from pathlib import Path

import matplotlib.pyplot as plt


def draw(medians: dict[str, dict[str, float]], title: str, path: Path) -> None:
    names = list(medians)[::-1]
    colours = ["#2563eb" if "jobclock" in name else "#9ca3af" for name in names]
    figure, axes = plt.subplots(figsize=(8, 0.36 * len(names) + 1), layout="constrained")
    bars = axes.barh(names, [medians[name]["p99_ms"] for name in names], color=colours)
    axes.bar_label(bars, fmt="{:,.0f}", padding=3)
    axes.set_title(title, loc="left")
    axes.set_xlabel("99th percentile of lateness, ms (shorter is better)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.1, y=0.02)
    figure.savefig(path, dpi=110, metadata={"Software": None})
