"""Pictures of a model. They need the `plot` extra.

Each function draws on the Axes `ax`, or on a new one, and returns it. A model may also be a fitted
estimator.
"""

from typing import Any, Literal

import numpy as np

from monoboost._analysis.assessment import Assessment
from monoboost._analysis.explain.curves import Curve
from monoboost._analysis.explain.curves import curve as _curve
from monoboost._analysis.explain.shapley import Explanation, explain
from monoboost._checks import whole_number
from monoboost._data.raw_data import RawData
from monoboost._extras import extra
from monoboost._model.model import ModelLike, as_model
from monoboost._plots.calibration import draw_calibration
from monoboost._plots.curve import draw_curve
from monoboost._plots.style import BLUE, RED, label_axes, label_text, legend, top_down_limits
from monoboost._plots.tree import draw_tree
from monoboost._plots.waterfall import draw_waterfall
from monoboost._typing import MatrixLike, VectorLike

__all__ = ["calibration", "curve", "history", "importance", "tree", "waterfall"]


def _axes(ax: Any, size: tuple[float, float] | None = None) -> Any:
    """Return the user's Axes, or a new one in a figure of this size in inches."""
    if ax is not None:
        return ax
    pyplot = extra("matplotlib.pyplot", "monoboost.plot")
    _, ax = pyplot.subplots(figsize=size, layout="constrained")
    return ax


def curve(
    model: Any,
    feature: Any = None,
    X: Any = None,
    *,
    ax: Any = None,
    rows: int = 20,
    **options: Any,
) -> Any:
    """Draw `mb.curve(model, feature, X, **options)`, or a Curve that is passed in place of those.

    Behind the mean are the curves of `rows` evenly spaced rows.

    Parameters
    ----------
    model
        A Model, a fitted estimator, or a Curve.
    feature
        A name or a position.
    X
        The rows.
    ax
        The matplotlib Axes to draw on. None makes a new one.
    rows
        The number of single rows' curves.
    options
        For `monoboost.curve`.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that was drawn on.

    Examples
    --------
    >>> import monoboost as mb
    >>> from monoboost import plot
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> ax = plot.curve(model, "income", X)
    """
    computed = model if isinstance(model, Curve) else _curve(model, feature, X, **options)
    return draw_curve(_axes(ax), computed, whole_number("rows", rows, 0))


def importance(
    model: ModelLike, kind: Literal["gain", "splits"] = "gain", *, ax: Any = None, top: int = 20
) -> Any:
    """Draw the `top` features' shares of the total "gain", or of the "splits".

    Parameters
    ----------
    model
        A Model or a fitted estimator.
    kind
        "gain" or "splits".
    ax
        The matplotlib Axes to draw on. None makes a new one.
    top
        The most features to show.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that was drawn on.

    Examples
    --------
    >>> import monoboost as mb
    >>> from monoboost import plot
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> ax = plot.importance(model)
    """
    model = as_model(model)
    amounts = model.feature_importance(kind)
    names = model._state.schema.labels()
    ax = _axes(ax)
    top = whole_number("top", top, 1)
    shown = np.argsort(-amounts, kind="stable")[:top]
    percentages = 100 * amounts[shown] / (amounts.sum() or 1)
    ys = range(len(shown))
    bars = ax.barh(ys, percentages, color=BLUE)
    ax.bar_label(bars, fmt="%.1f", padding=3, fontsize="small")
    ax.set_yticks(ys, [label_text(names[j]) for j in shown])
    ax.set_ylim(top_down_limits(len(shown)))
    return label_axes(ax, f"share of the {kind}, %", "")


def history(model: ModelLike, *, ax: Any = None) -> Any:
    """Draw the validation metric after each round, and mark the best.

    Parameters
    ----------
    model
        A Model or a fitted estimator that was trained with validation rows.
    ax
        The matplotlib Axes to draw on. None makes a new one.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that was drawn on.

    Examples
    --------
    >>> import monoboost as mb
    >>> from monoboost import plot
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(validation_fraction=0.25))
    >>> ax = plot.history(model)
    """
    model = as_model(model)
    if model.history is None:
        raise ValueError(
            "the model has no history: train it with validation or validation_fraction"
        )
    ax = _axes(ax)
    ax.plot(model.history, color=BLUE)
    best = ax.plot([model.best_iteration], [model.best_score], "o", color=RED)
    legend(ax, best, [f"best: {model.best_score:.5g} in round {model.best_iteration}"])
    metric = model.loss._metric
    assert metric is not None  # a loss without one has no history
    return label_axes(ax, "round", f"validation {metric.name}")


def calibration(
    model: ModelLike, X: MatrixLike, y: VectorLike, *, ax: Any = None, bins: int = 10, **given: Any
) -> Any:
    """Draw actual against expected, in `bins` groups of equal weight.

    `given` is any of the weight, offset, exposure and group, as for `train`. For quantiles, it
    draws the share of labels at or under the prediction.

    Parameters
    ----------
    model
        A Model or a fitted estimator.
    X
        The rows.
    y
        Their labels.
    ax
        The matplotlib Axes to draw on. None makes a new one.
    bins
        The number of groups.
    given
        Any of the weight, offset, exposure and group.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that was drawn on.

    Examples
    --------
    >>> import monoboost as mb
    >>> from monoboost import plot
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> ax = plot.calibration(model, X, [1, 2, 3, 4] * 10)
    """
    assessment = Assessment(model, RawData(X, y, **given))
    return draw_calibration(_axes(ax), assessment, whole_number("bins", bins, 1))


def waterfall(
    model: Any,
    X: Any = None,
    row: int = 0,
    *,
    reference: Any = None,
    ax: Any = None,
    top: int = 10,
    output: int | None = None,
) -> Any:
    """Draw how one row's Shapley values lead from the base value to its raw score.

    It takes `(model, X, row)`, or `(explanation, row)` to spare working out every row's again.

    Parameters
    ----------
    model
        A Model, a fitted estimator, or an Explanation.
    X
        The rows; after an Explanation, the position of the row.
    row
        The position of the row to draw.
    reference
        As for `monoboost.explain`.
    ax
        The matplotlib Axes to draw on. None makes a new one.
    top
        The most features to show.
    output
        The class or quantile, if the model has several.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that was drawn on.

    Examples
    --------
    >>> import monoboost as mb
    >>> from monoboost import plot
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> ax = plot.waterfall(model, X, row=3)
    """
    if isinstance(model, Explanation):
        explanation = model.of_output(output)
        if X is not None:  # the call was waterfall(explanation, row)
            row = X
    else:
        explanation = explain(model, X, reference).of_output(output)
    n_rows = len(explanation.values)
    row = whole_number("row", row, -n_rows, n_rows - 1)
    return draw_waterfall(_axes(ax), explanation, row, whole_number("top", top, 1))


def tree(model: ModelLike, index: int = 0, *, ax: Any = None, depth: int = 3) -> Any:
    """Draw one tree, down to `depth`.

    Parameters
    ----------
    model
        A Model or a fitted estimator.
    index
        The tree's position in `model.trees`.
    ax
        The matplotlib Axes to draw on. None makes a new one.
    depth
        The levels of splits to show, from 1 to 8.

    Returns
    -------
    matplotlib.axes.Axes
        The Axes that was drawn on.

    Examples
    --------
    >>> import monoboost as mb
    >>> from monoboost import plot
    >>> ax = plot.tree(mb.train([[1], [2]] * 20, [5, 7] * 20))
    """
    trees = as_model(model).trees
    chosen = trees[whole_number("index", index, -len(trees), len(trees) - 1)]
    depth = whole_number("depth", depth, 1, 8)
    n_leaves = len(chosen.nodes) // 2 + 1
    max_rows = min(2**depth, n_leaves)
    size = (2 + 1.7 * depth, 1 + 0.4 * max_rows)
    return draw_tree(_axes(ax, size), chosen, depth)
