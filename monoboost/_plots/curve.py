"""A feature's curve, with its special codes and missing apart."""

from typing import Any

import numpy as np

from monoboost._analysis.assessment import output_names
from monoboost._analysis.explain.curves import Curve
from monoboost._data.feature import LABELLED
from monoboost._plots.style import BLUE, GREY, label_axes, label_text, legend
from monoboost._typing import Array

MAX_TICKS = 30
TAIL = 0.005  # of the rows at either end, which may lie outside the picture


def draw_curve(ax: Any, curve: Curve, rows: int) -> Any:
    """Draw the mean, and behind it some rows' own curves."""
    model = curve._model
    bands = curve._bands
    means = np.array([*curve.mean, *curve.special.values(), curve.missing]).reshape(
        len(bands.values), -1
    )
    names = output_names(model) if means.shape[1] > 1 else [""]
    if model.loss._task == "ordinal" and not curve._raw:
        means = means[:, 1:]
        names = [f"{name} or above" for name in names[1:]]
    count = bands.n_ordinary
    labelled = bands.feature.kind in LABELLED
    ends = np.arange(count + 1) - 0.5 if labelled else _ends(curve)
    span = ends[-1] - ends[0] or 1
    unordered = bands.feature.kind == "category"
    apart = ends[-1] + max(0.16 * span, labelled) * np.arange(1, len(means) - count + 1)
    seen = np.flatnonzero(np.diff(ends) > 0)  # the steps within the picture
    ends = ends[[*seen, seen[-1] + 1]] if len(seen) else ends
    if rows and curve.mean.ndim == 1 and not unordered:
        for values in curve._of_rows(slice(None, None, -(-curve._data.shape[1] // rows))):
            ax.stairs(values[seen], ends, baseline=None, color=GREY, alpha=0.3, linewidth=0.6)
    lines = []
    for k, values in enumerate(means.T):
        colour = BLUE if len(names) == 1 else f"C{k}"
        lines += ax.plot(apart, values[count:], "D", color=colour)
        if unordered:
            ax.plot(np.arange(count), values[:count], "o", color=colour)
        else:
            ax.stairs(values[seen], ends, baseline=None, color=colour, linewidth=2)
    ax.axvline((ends[-1] + apart[0]) / 2, color=GREY, linestyle=":", linewidth=0.8)
    _mark(ax, curve, ends, apart)
    legend(ax, lines, names)
    direction = {1: " (increasing)", -1: " (decreasing)", 0: ""}[model.monotone[curve._position]]
    return label_axes(
        ax, label_text(curve.feature) + direction, "raw score" if curve._raw else "prediction"
    )


def _ends(curve: Curve) -> Array:
    """Return where each step starts and ends, within the range of nearly all the rows."""
    bands = curve._bands
    values = curve._data[curve._position]
    values = values[np.isfinite(values) & ~np.isin(values, bands.feature.special)]
    low, high = np.quantile(values, [TAIL, 1 - TAIL]) if len(values) else (0, 0)
    if len(values) < 1 / TAIL or not low < high:
        known = np.append(values, bands.values[: bands.n_ordinary]).clip(-1e30, 1e30)
        low = known.min()
        high = known.max()
    margin = 0.02 * (high - low) or 0.5
    return np.array([-np.inf, *bands.edges, np.inf]).clip(low - margin, high + margin)


def _mark(ax: Any, curve: Curve, ends: Array, apart: Array) -> None:
    from matplotlib.ticker import MaxNLocator

    bands = curve._bands
    if bands.feature.kind in LABELLED:
        ticks = np.arange(0, bands.n_ordinary, -(-bands.n_ordinary // MAX_TICKS) or 1)
    else:
        unit = 86_400 if bands.feature.kind != "number" and ends[-1] - ends[0] > 5 * 86_400 else 1
        locator = MaxNLocator(5, integer=unit > 1)
        ticks = unit * np.array(locator.tick_values(ends[0] / unit, ends[-1] / unit))
        ticks = ticks[(ends[0] <= ticks) & (ticks <= ends[-1])]
    values = [*ticks.tolist(), *bands.values[bands.n_ordinary :].tolist()]
    labels = [label_text(bands.feature.shown(value), 20) for value in values]
    crowded = len(labels) * max(map(len, labels[:-1]), default=0) > 50
    turned = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks([*ticks, *apart], labels, **turned)
