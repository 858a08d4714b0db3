"""Actual against expected."""

from typing import Any

from monoboost._analysis.assessment import Assessment
from monoboost._plots.style import BLUE, GREY, label_axes, legend


def draw_calibration(ax: Any, assessment: Assessment, bins: int) -> Any:
    """Draw a line for each output, and a dashed one where it should lie."""
    series = assessment.calibration(bins)
    loss = assessment.model.loss
    colours = [BLUE] if len(series) == 1 else [f"C{k}" for k in range(len(series))]
    lines = [
        ax.plot(line.expected, line.actual, "o-", color=c, markersize=4)[0]
        for line, c in zip(series, colours, strict=True)
    ]
    legend(ax, lines, [line.name for line in series])
    guide = {"color": GREY, "linestyle": "--", "linewidth": 0.8}
    if loss._quantiles:
        for alpha in loss._quantiles:
            ax.axhline(alpha, **guide)
        return label_axes(ax, "prediction", "share of labels at or under it")
    if loss._task == "ranking":
        return label_axes(ax, "score", "mean relevance")
    ax.axline((series[0].expected[0],) * 2, slope=1, **guide)
    return label_axes(ax, "expected", "actual")
