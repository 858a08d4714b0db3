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
from monoboost._extras import extra
from monoboost._model.model import ModelLike, as_model
from monoboost._model.rows import RawData
from monoboost._plots.calibration import draw_calibration
from monoboost._plots.curve import draw_curve
from monoboost._plots.style import BLUE, GREY, RED, label_axes, label_text, legend
from monoboost._plots.tree import draw_tree
from monoboost._typing import MatrixLike, VectorLike

__all__ = ["calibration", "curve", "history", "importance", "tree", "waterfall"]


def _axes(ax: Any, size: tuple[float, float] | None = None) -> Any:
    if ax is not None:
        return ax
    return extra("matplotlib.pyplot", "monoboost.plot").subplots(
        figsize=size, layout="constrained"
    )[1]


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
    found = model if isinstance(model, Curve) else _curve(model, feature, X, **options)
    return draw_curve(_axes(ax), found, whole_number("rows", rows, 0))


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
    order = np.argsort(-amounts, kind="stable")[: whole_number("top", top, 1)]
    shares = 100 * amounts[order] / (amounts.sum() or 1)
    ax.bar_label(
        ax.barh(range(len(order)), shares, color=BLUE), fmt="%.1f", padding=3, fontsize="small"
    )
    ax.set_yticks(range(len(order)), [label_text(names[j]) for j in order])
    ax.set_ylim(len(order) - 0.4, -0.6)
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
    return label_axes(ax, "round", f"validation {model.loss._metric_name}")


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
        told = model.of_output(output)
        row = row if X is None else X
    else:
        told = explain(model, X, reference).of_output(output)
    row = whole_number("row", row, -len(told.values), len(told.values) - 1)
    ax = _axes(ax)
    order = np.argsort(-np.abs(told.values[row]), kind="stable")
    base = told.base_values[row]
    shown, rest = np.split(order, [whole_number("top", top, 1)])
    names = told.feature_names
    features = told._schema.features
    labels = [
        f"{label_text(names[j], 30)} = {label_text(features[j].shown(told.data[row, j].item()), 20)}"
        for j in shown
    ]
    steps = told.values[row, shown]
    if len(rest):
        labels = [*labels, f"{len(rest)} more"]
        steps = np.append(steps, told.values[row, rest].sum())
    ends = base + steps.cumsum()
    bars = ax.barh(
        range(len(steps)), steps, left=ends - steps, color=np.where(steps > 0, RED, BLUE)
    )
    ax.bar_label(bars, [f"{step:+.3g}" for step in steps], padding=3, fontsize="small")
    ax.vlines(ends[:-1], np.arange(len(steps) - 1), np.arange(1, len(steps)), GREY, linewidth=0.8)
    ax.axvline(base, color=GREY, linestyle="--", linewidth=0.8)
    ax.set_yticks(range(len(steps)), labels)
    low = min(base, ends.min())
    high = max(base, ends.max())
    margin = 0.2 * (high - low) or 1
    ax.set(xlim=(low - margin, high + margin), ylim=(len(steps) - 0.4, -0.6))
    return label_axes(ax, "raw score", "", f"From {base:.4g} to {ends[-1]:.4g}")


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
    leaves = min(2**depth, len(chosen.nodes) // 2 + 1)
    return draw_tree(_axes(ax, (2 + 1.7 * depth, 1 + 0.4 * leaves)), chosen, depth)
