"""One row's Shapley values, as bars that lead from the base value to its raw score."""

from typing import Any

import numpy as np

from monoboost._analysis.explain.shapley import Explanation
from monoboost._plots.style import BLUE, GREY, RED, label_axes, label_text, top_down_limits
from monoboost._typing import Array


def draw_waterfall(ax: Any, explanation: Explanation, row: int, top: int) -> Any:
    """Draw a bar for each of the `top` largest values. Each starts where the one above it ends."""
    contributions, labels = _bars(explanation, row, top)
    base = explanation.base_values[row]
    ends = base + contributions.cumsum()
    starts = ends - contributions
    ys = np.arange(len(contributions))

    colours = np.where(contributions > 0, RED, BLUE)
    bars = ax.barh(ys, contributions, left=starts, color=colours)
    ax.bar_label(bars, [f"{value:+.3g}" for value in contributions], padding=3, fontsize="small")
    ax.vlines(ends[:-1], ys[:-1], ys[1:], GREY, linewidth=0.8)  # these join each bar to the next
    ax.axvline(base, color=GREY, linestyle="--", linewidth=0.8)
    ax.set_yticks(ys, labels)

    low = min(base, ends.min())
    high = max(base, ends.max())
    margin = 0.2 * (high - low) or 1  # room for the bars' labels
    ax.set(xlim=(low - margin, high + margin), ylim=top_down_limits(len(ys)))
    return label_axes(ax, "raw score", "", f"From {base:.4g} to {ends[-1]:.4g}")


def _bars(explanation: Explanation, row: int, top: int) -> tuple[Array, list[str]]:
    """Return each bar's value and label. The features past the first `top` share the last bar."""
    values = explanation.values[row]
    largest_first = np.argsort(-np.abs(values), kind="stable")
    shown = largest_first[:top]
    rest = largest_first[top:]

    labels = []
    for j in shown:
        name = explanation.feature_names[j]
        value = explanation._schema.features[j].shown(explanation.data[row, j].item())
        labels.append(f"{label_text(name, 30)} = {label_text(value, 20)}")
    contributions = values[shown]
    if len(rest):
        labels.append(f"{len(rest)} more")
        contributions = np.append(contributions, values[rest].sum())
    return contributions, labels
