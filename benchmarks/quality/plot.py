"""The plots: accuracy against coverage, and accuracy against cost."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

Point = tuple[float, float]
"""Dollars for 1,000 requests, and accuracy."""


def coverage_curve(labels: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One point per threshold, so the order of tied rows plays no part."""
    kept = scores[None, :] >= np.unique(scores)[::-1, None]
    return kept.mean(axis=1), (kept & labels).sum(axis=1) / kept.sum(axis=1)


def draw(results: dict[str, tuple[np.ndarray, dict[str, np.ndarray]]], file: Path) -> None:
    figure = Figure(figsize=(2.8 * len(results), 3.4), layout="constrained")
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for panel, (name, (labels, by_scorer)) in zip(panels, results.items(), strict=True):
        for scorer, scores in by_scorer.items():
            style = {"color": "black", "linewidth": 2, "zorder": 3} if scorer == "Quorum" else {"linewidth": 1}
            panel.plot(*coverage_curve(labels, scores), label=scorer, **style)
        panel.set(title=name, xlabel="Share of answers kept", xlim=(0.05, 1), ylim=(0.2, 1.02))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Accuracy of those kept")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(file, dpi=110)


def draw_costs(results: dict[str, tuple[Point, Point, dict[int, Point]]], file: Path) -> None:
    """Each set has the cheap model's point, the strong model's, and ours by the number of runs."""
    figure = Figure(figsize=(4.6 * len(results), 3.9), layout="constrained")
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for panel, (name, (cheap, strong, ours)) in zip(panels, results.items(), strict=True):
        panel.plot(*zip(cheap, strong, strict=True), "--", color="grey", label="Random routing")
        panel.plot(*cheap, "s", label="Cheap model alone")
        panel.plot(*strong, "D", label="Strong model alone")
        panel.plot(*zip(*ours.values(), strict=True), "o-", color="black", label="Quorum")
        for runs, point in ours.items():
            panel.annotate(f"{runs} runs", point, xytext=(-4, 9), textcoords="offset points", ha="center")
        panel.set(title=name, xlabel="Dollars for 1,000 requests")
        panel.set_xlim(left=0)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Accuracy")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(file, dpi=110)
