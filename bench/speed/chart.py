"""The README's chart."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from libraries import OURS

MARKERS = {
    "XGBoost": ("o", "#0072b2"),
    "LightGBM": ("s", "#009e73"),
    "LightGBM quantised": ("D", "#56b4e9"),
    "scikit-learn": ("^", "#e69f00"),
    "CatBoost": ("v", "#cc79a7"),
}


def draw_fit_times(times: dict[str, dict[str, float]], threads: int, path: Path) -> None:
    """Draw each peer's fit time as a multiple of ours, one line for each table."""
    figure = Figure(figsize=(8, 1.4 + 0.3 * len(times)), layout="constrained")
    axes, lines = figure.subplots(), np.arange(len(times))
    axes.axvline(1, color="black", linewidth=2, label=OURS)
    for library, (marker, colour) in MARKERS.items():
        ratios = [own[library] / own[OURS] for own in times.values()]
        axes.scatter(ratios, lines, marker=marker, color=colour, label=library, zorder=3)
    ticks = [1, 2, 3, 5, 10, 20]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(lines, list(times))
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.grid(color="#e5e5e5")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_xlabel(f"Fit time as a multiple of monoboost's, on {threads} threads")
    figure.legend(loc="outside upper center", ncols=6, frameon=False, columnspacing=1, fontsize=9)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": OURS}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
