"""Proof that a model keeps some directions, or two rows that show it does not."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from monoboost._analysis.verify.code_bands import ordinary_range
from monoboost._analysis.verify.findings import Finding, Verification
from monoboost._analysis.verify.search import ViolationSearch
from monoboost._checks import real_number
from monoboost._core.verify.regions import Region
from monoboost._core.verify.violation_bounds import ViolationBounds
from monoboost._data.features.declarations import Declarations
from monoboost._losses.registry import refuse_falling_transform
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.state import ModelState, refuse_conflicts
from monoboost._params.declarations import (
    checked_special,
    checked_special_codes,
)
from monoboost._params.directions import checked_directions, schema_directions
from monoboost._typing import Array

NEGLIGIBLE_GAIN = 1e-3  # a feature with a smaller share of the total gain is reported as such


def verify(
    model: ModelLike, monotone: Any = None, *, special: Any = None, time_limit: float = 10.0
) -> Verification:
    """Prove or disprove, for every possible input, that the predictions keep each direction.

    Parameters
    ----------
    model
        A Model or a fitted estimator. For another library's, see `import_model`.
    monotone
        Directions in any form that `Params` takes. None means the model's own, or the constraints
        that an imported model was trained with. Without any, this raises.
    special
        Codes to leave out of the order beside the model's own, as `Params` takes them.
    time_limit
        The seconds to search, where single trees break a direction and their sum may not. A feature
        that is still open then is "undecided".

    Returns
    -------
    Verification
        A verdict on each direction, with a counterexample for any that is violated.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> mb.verify(model).holds
    True
    """
    model = as_model(model)
    seconds = real_number("time_limit", time_limit, "[0, inf]")
    deadline = time.monotonic() + seconds
    directions = directions_to_check(model._state, monotone)
    if not any(directions):
        raise ValueError(_nothing_to_check(model._state, monotone))
    refuse_falling_transform(model.loss)
    codes = _new_codes(model._state, special)
    coded_model = _with_codes(model, codes)
    findings = _findings(coded_model, _all_inputs(coded_model), directions, deadline)

    # A violation may only be the step from a code's band to the real values (see code_bands.py).
    # Check such a feature again, without those bands.
    is_limited = False
    for j, feature_codes in codes.items():
        if j not in findings or findings[j].status != "violated":
            continue
        low, high = ordinary_range(coded_model._state.trees.thresholds(j), feature_codes)
        if (low, high) != (-math.inf, math.inf):
            findings[j] = _finding_in_range(coded_model, j, directions[j], (low, high), deadline)
            is_limited = True
    return Verification(model, findings, is_limited)


def directions_to_check(state: ModelState, monotone: Any) -> tuple[int, ...]:
    """Return each feature's direction: the given ones, the model's own, or its source's."""
    if monotone is None:
        if state.source_monotone is None:
            return state.monotone
        monotone = state.source_monotone
    directions = schema_directions(state.schema, checked_directions(monotone))
    refuse_conflicts(state.loss, directions, state.params, state.outcome)
    return directions


def _nothing_to_check(state: ModelState, monotone: Any) -> str:
    """Return the error message for a call in which no feature has a direction."""
    if monotone is not None:
        return "there is nothing to verify: monotone gives no feature a direction"
    origin = f"what was imported from {state.source} records" if state.source else "it has"
    return (
        f"there is nothing to verify in this model: {origin} no monotone constraint. Pass the "
        "directions to check, as in verify(model, {'income': +1})."
    )


def _new_codes(state: ModelState, special: Any) -> dict[int, tuple[float, ...]]:
    """Return, by feature, the given codes that the model does not have."""
    given = Declarations(special=checked_special_codes(special)).special_by_position(state.schema)
    new_codes = {}
    for j, codes in given.items():
        known = state.schema.features[j].special
        unknown = tuple(code for code in codes if code not in known)
        if unknown:
            new_codes[j] = unknown
    return new_codes


def _with_codes(model: Model, codes: dict[int, tuple[float, ...]]) -> Model:
    """Return a model that predicts the same, in which these numbers are special codes."""
    if not codes:
        return model
    state = model._state
    changed_features = {}
    for j, added in codes.items():
        feature = state.schema.features[j]
        changed_features[j] = replace(feature, special=checked_special(j, feature.special + added))
    schema = state.schema.with_features(changed_features)
    return Model(replace(state, schema=schema, trees=state.trees.with_special_codes(codes)))


def _all_inputs(model: Model) -> Region:
    return Region(model._state.trees, model._state.schema.features)


def _finding_in_range(
    model: Model, feature: int, direction: int, limits: tuple[float, float], deadline: float
) -> Finding:
    """Return the verdict on one feature, for its values within (low, high) alone."""
    low, high = limits
    region = _all_inputs(model)
    region.limit(feature, low, high)
    directions = [0] * model.n_features
    directions[feature] = direction
    finding = _findings(model, region, tuple(directions), deadline)[feature]

    left_out = []
    if low > -math.inf:
        left_out.append(f"under {low:.6g}")
    if high < math.inf:
        left_out.append(f"over {high:.6g}")
    note = f"Values {' or '.join(left_out)} score as a special code does, and were left out"
    return finding._replace(reason=f"{finding.reason}. {note}")


def _findings(
    model: Model, region: Region, directions: tuple[int, ...], deadline: float
) -> dict[int, Finding]:
    """Return the verdict on each constrained feature, for the inputs in a region."""
    nodes = model._state.trees.nodes
    n_splits, gains = _ordinary_splits(nodes, region, directions)
    total_gain = nodes["gain"].sum()
    findings = {}
    for j, direction in enumerate(directions):
        if direction:
            findings[j] = _kept_by_every_tree(direction, n_splits[j], gains[j], total_gain)

    # A sum of monotone trees is monotone. So those verdicts stand, except for a feature with a
    # split across which its own tree falls.
    bounds = ViolationBounds(region)
    falling: dict[int, list[int]] = {}
    for split in bounds.falling(np.array(directions, np.int8)):
        falling.setdefault(int(nodes["feature"][split]), []).append(split)
    if falling:
        search = ViolationSearch(model, region, bounds)
        findings |= _searched(search, falling, directions, deadline)
    return findings


def _ordinary_splits(
    nodes: Array, region: Region, directions: tuple[int, ...]
) -> tuple[Array, Array]:
    """Return each constrained feature's number of splits between ordinary values, and their gain.

    A split that only sets apart missing values or special codes says nothing about a direction.
    """
    n_features = len(directions)
    ranges = np.zeros((n_features, 2))
    for j, direction in enumerate(directions):
        if direction:
            low, high, _ = region.holds(j)
            ranges[j] = low, high
    lows, highs = ranges[nodes["feature"]].T
    value_below, value_above = region.gaps().T  # NaN in a leaf, which fails both tests
    splits = nodes[(lows <= value_below) & (value_above <= highs)]
    counts = np.bincount(splits["feature"], minlength=n_features)
    gains = np.bincount(splits["feature"], splits["gain"], minlength=n_features)
    return counts, gains


def _searched(
    search: ViolationSearch,
    falling: dict[int, list[int]],
    directions: tuple[int, ...],
    deadline: float,
) -> dict[int, Finding]:
    """Return the verdict on each feature that has falling splits. They share the time equally."""
    findings = {}
    undecided = list(falling)
    for _ in range(2):  # the second pass gives the time that is left to the features still open
        for n_done, j in enumerate(undecided):
            now = time.monotonic()
            seconds = (deadline - now) / (len(undecided) - n_done)
            findings[j] = search.settle(falling[j], directions[j], now + seconds)
        undecided = [j for j in undecided if findings[j].status == "undecided"]
    return findings


def _kept_by_every_tree(direction: int, n_splits: int, gain: float, total_gain: float) -> Finding:
    """Return the verdict on a feature that no single tree breaks."""
    if not n_splits:
        reason = "no tree splits between its ordinary values; the data may slope the other way"
        return Finding("unused", direction, reason)
    reason = "every tree keeps it"
    if gain < NEGLIGIBLE_GAIN * total_gain:
        reason += f", but it is all but unused: {gain / total_gain:.1e} of the gain"
    return Finding("proved", direction, reason)
