"""The chart of fit times, which `speed.fit --chart` draws."""

from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from lib.adapters.monoboost_adapter import OURS
from lib.race import Finish

# The peers take these markers and colours in their order.
STYLES = [
    ("o", "#0072b2"),
    ("s", "#009e73"),
    ("D", "#56b4e9"),
    ("^", "#e69f00"),
    ("v", "#cc79a7"),
    ("P", "#d55e00"),
    ("X", "#777777"),
]
TICKS = [1, 2, 3, 5, 10, 20, 50]


def draw_fit_times(
    races: dict[str, dict[str, Finish]], peers: list[str], threads: int, path: Path
) -> None:
    """Draw each peer's fit time as a multiple of ours, with a line for each table."""
    figure = Figure(figsize=(8, 1.4 + 0.3 * len(races)), layout="constrained")
    axes = figure.subplots()
    lines = np.arange(len(races))
    axes.axvline(1, color="black", linewidth=2, label=OURS)
    for peer, (marker, colour) in zip(peers, cycle(STYLES)):
        ratios = [_ratio(finishes, peer) for finishes in races.values()]
        axes.scatter(ratios, lines, marker=marker, color=colour, label=peer, zorder=3)

    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
    axes.set_yticks(lines, list(races))
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.grid(color="#e5e5e5")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_xlabel(f"Fit time as a multiple of monoboost's, on {threads} threads")
    figure.legend(loc="outside upper center", ncols=4, frameon=False, columnspacing=1, fontsize=9)

    # With a fixed salt and no date, the same figures give the same file.
    metadata = {"Date": None} if path.suffix == ".svg" else None
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": OURS}):
        figure.savefig(path, metadata=metadata)


def _ratio(finishes: dict[str, Finish], peer: str) -> float:
    if peer not in finishes:
        return np.nan  # which is not drawn
    return finishes[peer].seconds / finishes[OURS].seconds
