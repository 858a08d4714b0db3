"""Actual against expected."""

from typing import Any

import numpy as np

from monoboost._analysis.assessment import Assessment
from monoboost._losses.ranking import Ranking
from monoboost._losses.regression import Pinball
from monoboost._plots.style import BLUE, GREY, dress, legend


def draw_calibration(ax: Any, assessment: Assessment, bins: int) -> Any:
    """Draw a line for each output, and a dashed one where it should lie."""
    series = assessment.calibration(bins)
    loss = assessment.model.loss
    colours = [BLUE] if len(series) == 1 else [f"C{k}" for k in range(len(series))]
    lines = [
        ax.plot(own.expected, own.actual, "o-", color=c, markersize=4)[0]
        for own, c in zip(series, colours, strict=True)
    ]
    legend(ax, lines, [own.name for own in series])
    guide = {"color": GREY, "linestyle": "--", "linewidth": 0.8}
    if isinstance(loss, Pinball):
        for alpha in np.atleast_1d(loss.alpha):
            ax.axhline(alpha, **guide)
        return dress(ax, "prediction", "share of labels at or under it")
    if isinstance(loss, Ranking):
        return dress(ax, "score", "mean relevance")
    ax.axline((series[0].expected[0],) * 2, slope=1, **guide)
    return dress(ax, "expected", "actual")
