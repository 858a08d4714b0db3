"""Proof that a model keeps some directions, or two rows that show it does not."""

import time
from typing import Any

import numpy as np

from monoboost._analysis.findings import Finding, Verification
from monoboost._analysis.search import Search
from monoboost._checks import real_number
from monoboost._core.regions import Region
from monoboost._core.steps import Steps
from monoboost._directions import checked_directions, schema_directions
from monoboost._losses.registry import refuse_falling_transform
from monoboost._model.contents import refuse_conflicts
from monoboost._model.model import as_model

SLIGHT = 1e-3  # of the total gain


def verify(model: Any, monotone: Any = None, *, time_limit: float = 10.0) -> Verification:
    """Settle, for every possible input, whether the predictions keep each direction.

    Args:
        model: A Model or a fitted estimator. For another library's, see `import_model`.
        monotone: Directions in any form that `Params` takes. None means the model's own.
        time_limit: The seconds to search, where single trees break a direction and their sum
            may not. A feature that is still open then is "undecided".
    """
    model, seconds = as_model(model), real_number("time_limit", time_limit, "[0, inf]")
    contents, deadline = model._contents, time.monotonic() + seconds
    directions = contents.monotone
    if monotone is not None:
        directions = schema_directions(contents.schema, checked_directions(monotone))
        refuse_conflicts(contents.loss, directions, contents.params, contents.outcome)
    if any(directions):
        refuse_falling_transform(contents.loss)
    region = Region(contents.trees, contents.schema.features)
    features = contents.trees.nodes["feature"]
    steps, falling = Steps(region), dict[int, list[int]]()
    for split in steps.falling(np.array(directions, np.int8)):
        falling.setdefault(int(features[split]), []).append(split)
    splits, gains = model.feature_importance("splits"), model.feature_importance("gain")
    total = gains.sum()
    found = {j: _kept(own, splits[j], gains[j], total) for j, own in enumerate(directions) if own}
    if falling:
        search = Search(model, region, steps)
        for _ in range(2):  # the time that one feature leaves goes to those still open
            for left, j in zip(range(len(falling), 0, -1), list(falling), strict=True):
                now = time.monotonic()
                found[j] = search.settle(falling[j], directions[j], now + (deadline - now) / left)
            falling = {j: own for j, own in falling.items() if found[j].status == "undecided"}
    return Verification(model, found)


def _kept(direction: int, splits: float, gain: float, total: float) -> Finding:
    """Return the verdict on a feature that no single tree breaks."""
    if not splits:
        return Finding(
            "unused", direction, "no tree splits on it; the data may slope the other way"
        )
    slight = (
        f", but it is all but unused: {gain / total:.1e} of the gain"
        if gain < SLIGHT * total
        else ""
    )
    return Finding("proved", direction, f"every tree keeps it{slight}")
