"""A feature's curve, with its special codes and missing apart."""

import math
from typing import Any

import numpy as np

from monoboost._analysis.assessment import output_names
from monoboost._analysis.explain.curves import Curve
from monoboost._data.features.feature import LABELLED
from monoboost._plots.style import GREY, label_axes, label_text, legend, line_colours
from monoboost._typing import Array

MAX_TICKS = 30
MAX_TICK_CHARACTERS = 50  # tick labels that are longer together than this are slanted
TAIL = 0.005  # of the rows at either end, which may lie outside the picture
HUGE = 1e30  # the axis goes no further
SECONDS_PER_DAY = 86_400
DIRECTION_NOTES = {1: " (increasing)", -1: " (decreasing)", 0: ""}


def draw_curve(ax: Any, curve: Curve, n_rows: int) -> Any:
    """Draw the mean, and behind it some rows' own curves."""
    bands = curve._bands
    n_steps = bands.n_ordinary
    is_unordered = bands.feature.kind == "category"
    means, names = _means_by_output(curve)
    ends = _step_ends(curve)
    special_xs = _special_positions(curve, ends)

    # A step that lies outside the picture has been clipped to no width. Leave it out.
    visible = np.flatnonzero(np.diff(ends) > 0)
    if len(visible):
        ends = ends[[*visible, visible[-1] + 1]]

    if n_rows and curve.mean.ndim == 1 and not is_unordered:
        stride = math.ceil(curve._data.shape[1] / n_rows)
        for values in curve._of_rows(slice(None, None, stride)):
            ax.stairs(values[visible], ends, baseline=None, color=GREY, alpha=0.3, linewidth=0.6)
    lines = []
    for values, colour in zip(means, line_colours(len(means)), strict=True):
        lines += ax.plot(special_xs, values[n_steps:], "D", color=colour)
        if is_unordered:
            ax.plot(np.arange(n_steps), values[:n_steps], "o", color=colour)
        else:
            ax.stairs(values[visible], ends, baseline=None, color=colour, linewidth=2)

    divider = (ends[-1] + special_xs[0]) / 2
    ax.axvline(divider, color=GREY, linestyle=":", linewidth=0.8)
    _set_ticks(ax, curve, ends, special_xs)
    legend(ax, lines, names)
    direction = curve._model.monotone[curve._position]
    x_label = label_text(curve.feature) + DIRECTION_NOTES[direction]
    return label_axes(ax, x_label, "raw score" if curve._raw else "prediction")


def _means_by_output(curve: Curve) -> tuple[Array, list[str]]:
    """Return the means to draw, as outputs by bands, and each output's name."""
    by_band = np.array([*curve.mean, *curve.special.values(), curve.missing])
    means = by_band.reshape(len(by_band), -1).T
    names = output_names(curve._model) if len(means) > 1 else [""]
    if curve._model.loss._task == "ordinal" and not curve._raw:
        # These are P(y >= k), which is always 1 for the lowest class.
        return means[1:], [f"{name} or above" for name in names[1:]]
    return means, names


def _step_ends(curve: Curve) -> Array:
    """Return where each step starts and ends, within the range of nearly all the rows."""
    bands = curve._bands
    if bands.feature.kind in LABELLED:  # level k is centred on k
        return np.arange(bands.n_ordinary + 1) - 0.5

    values = curve._data[curve._position]
    values = values[np.isfinite(values) & ~np.isin(values, bands.feature.special)]
    low = high = 0.0
    if len(values) >= 1 / TAIL:
        low, high = np.quantile(values, [TAIL, 1 - TAIL])
    if not low < high:  # the rows are too few or too alike to give a range, so show every step
        known = np.append(values, bands.values[: bands.n_ordinary]).clip(-HUGE, HUGE)
        low = known.min()
        high = known.max()
    margin = 0.02 * (high - low) or 0.5
    return np.array([-np.inf, *bands.edges, np.inf]).clip(low - margin, high + margin)


def _special_positions(curve: Curve, ends: Array) -> Array:
    """Return where each special code, and then missing, is drawn: to the right of the steps."""
    span = (ends[-1] - ends[0]) or 1
    spacing = 0.16 * span
    if curve._bands.feature.kind in LABELLED:
        spacing = max(spacing, 1)  # no closer than two levels are
    n_points = len(curve.special) + 1
    return np.asarray(ends[-1] + spacing * np.arange(1, n_points + 1))


def _ordinary_ticks(curve: Curve, ends: Array) -> Array:
    """Return the positions of the ticks under the steps."""
    from matplotlib.ticker import MaxNLocator

    bands = curve._bands
    if bands.feature.kind in LABELLED:
        stride = max(math.ceil(bands.n_ordinary / MAX_TICKS), 1)
        return np.arange(0, bands.n_ordinary, stride)
    # Times are in seconds. Over more than a few days, put the ticks on whole days.
    is_in_days = bands.feature.kind != "number" and ends[-1] - ends[0] > 5 * SECONDS_PER_DAY
    unit = SECONDS_PER_DAY if is_in_days else 1
    locator = MaxNLocator(5, integer=is_in_days)
    ticks = unit * np.array(locator.tick_values(ends[0] / unit, ends[-1] / unit))
    return np.asarray(ticks[(ends[0] <= ticks) & (ticks <= ends[-1])])


def _set_ticks(ax: Any, curve: Curve, ends: Array, special_xs: Array) -> None:
    """Label the x axis with the feature's own values, its special codes and "missing"."""
    bands = curve._bands
    ticks = _ordinary_ticks(curve, ends)
    values = [*ticks.tolist(), *bands.values[bands.n_ordinary :].tolist()]
    labels = [label_text(bands.feature.shown(value), 20) for value in values]
    longest = max(map(len, labels[:-1]), default=0)  # the last is "missing"
    style: dict[str, Any] = {}
    if len(labels) * longest > MAX_TICK_CHARACTERS:
        style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks([*ticks, *special_xs], labels, **style)
