"""Actual against expected."""

from typing import Any

from monoboost._analysis.assessment import Assessment
from monoboost._plots.style import GREY, label_axes, legend, line_colours


def draw_calibration(ax: Any, assessment: Assessment, bins: int) -> Any:
    """Draw a line for each output, and a dashed one where it should lie."""
    series = assessment.calibration(bins)
    loss = assessment.model.loss
    lines = []
    for points, colour in zip(series, line_colours(len(series)), strict=True):
        lines += ax.plot(points.expected, points.actual, "o-", color=colour, markersize=4)
    legend(ax, lines, [points.name for points in series])

    guide = {"color": GREY, "linestyle": "--", "linewidth": 0.8}
    if loss._quantiles:
        for alpha in loss._quantiles:
            ax.axhline(alpha, **guide)
        return label_axes(ax, "prediction", "share of labels at or under it")
    if loss._task == "ranking":
        return label_axes(ax, "score", "mean relevance")
    # The axes grow to hold the diagonal's anchor, so it is put where there is a point already.
    anchor = series[0].expected[0]
    ax.axline((anchor, anchor), slope=1, **guide)
    return label_axes(ax, "expected", "actual")
