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
from monoboost._losses.registry import refuse_falling_transform
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.state import ModelState, refuse_conflicts
from monoboost._params.declarations import (
    checked_special,
    checked_special_codes,
    special_by_position,
)
from monoboost._params.directions import checked_directions, schema_directions
from monoboost._typing import Array

SLIGHT = 1e-3  # of the total gain


def verify(
    model: ModelLike, monotone: Any = None, *, special: Any = None, time_limit: float = 10.0
) -> Verification:
    """Settle, for every possible input, whether the predictions keep each direction.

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
    binned = _with_codes(model, codes)
    state = binned._state
    region = Region(state.trees, state.schema.features)
    found = _findings(binned, region, directions, deadline)

    # A violation may only be the step from a code's own band to the real values.
    limits = {}
    for j in (j for j in codes if j in found and found[j].status == "violated"):
        low, high = ordinary_range(state.trees.thresholds(j), codes[j])
        if (low, high) != (-math.inf, math.inf):
            limits[j] = low, high
    for j, (low, high) in limits.items():
        region = Region(state.trees, state.schema.features)
        region.limit(j, low, high)
        only = tuple(direction * (k == j) for k, direction in enumerate(directions))
        finding = _findings(binned, region, only, deadline)[j]
        found[j] = finding._replace(reason=finding.reason + _range_words(low, high))
    return Verification(model, found, is_limited=bool(limits))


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
    if monotone is not None:
        return "there is nothing to verify: monotone gives no feature a direction"
    origin = f"what was imported from {state.source} records" if state.source else "it has"
    return (
        f"there is nothing to verify in this model: {origin} no monotone constraint. Pass the "
        "directions to check, as in verify(model, {'income': +1})."
    )


def _new_codes(state: ModelState, special: Any) -> dict[int, tuple[float, ...]]:
    """Return, by feature, the given codes that the model does not have."""
    given = special_by_position(checked_special_codes(special), state.schema)
    known = [feature.special for feature in state.schema.features]
    new = {j: tuple(code for code in codes if code not in known[j]) for j, codes in given.items()}
    return {j: codes for j, codes in new.items() if codes}


def _with_codes(model: Model, codes: dict[int, tuple[float, ...]]) -> Model:
    """Return a model that predicts the same, in which these numbers are special codes."""
    if not codes:
        return model
    state = model._state
    features = state.schema.features
    schema = state.schema.with_features(
        {
            j: replace(features[j], special=checked_special(j, features[j].special + more))
            for j, more in codes.items()
        }
    )
    return Model(replace(state, schema=schema, trees=state.trees.with_special_codes(codes)))


def _range_words(low: float, high: float) -> str:
    sides = [f"under {low:.6g}"] * (low > -math.inf) + [f"over {high:.6g}"] * (high < math.inf)
    return f". Values {' or '.join(sides)} score as a special code does, and were left out"


def _findings(
    model: Model, region: Region, directions: tuple[int, ...], deadline: float
) -> dict[int, Finding]:
    """Return the verdict on each constrained feature, for the inputs in a region."""
    nodes = model._state.trees.nodes
    gaps = region.gaps()
    steps = ViolationBounds(region)
    falling = dict[int, list[int]]()
    for split in steps.falling(np.array(directions, np.int8)):
        falling.setdefault(int(nodes["feature"][split]), []).append(split)
    ranges = np.array(
        [region.holds(j)[:2] if direction else (0, 0) for j, direction in enumerate(directions)]
    )
    lows, highs = ranges[nodes["feature"]].T
    # Only a split between two ordinary values says anything about a direction.
    ordering = nodes[(lows <= gaps[:, 0]) & (gaps[:, 1] <= highs)]
    n_splits = np.bincount(ordering["feature"], minlength=len(directions))
    gains: Array = np.bincount(ordering["feature"], ordering["gain"], len(directions))
    total = nodes["gain"].sum()
    found = {
        j: _kept(direction, n_splits[j], gains[j], total)
        for j, direction in enumerate(directions)
        if direction
    }
    if falling:
        search = ViolationSearch(model, region, steps)
        for _ in range(2):  # the time that one feature leaves goes to those still open
            for left, j in zip(range(len(falling), 0, -1), list(falling), strict=True):
                now = time.monotonic()
                found[j] = search.settle(falling[j], directions[j], now + (deadline - now) / left)
            falling = {
                j: violation for j, violation in falling.items() if found[j].status == "undecided"
            }
    return found


def _kept(direction: int, n_splits: int, gain: float, total: float) -> Finding:
    """Return the verdict on a feature that no single tree breaks."""
    if not n_splits:
        reason = "no tree splits between its ordinary values; the data may slope the other way"
        return Finding("unused", direction, reason)
    reason = "every tree keeps it"
    if gain < SLIGHT * total:
        reason += f", but it is all but unused: {gain / total:.1e} of the gain"
    return Finding("proved", direction, reason)
