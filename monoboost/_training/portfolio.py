"""The settings that autofit tries."""

from dataclasses import replace
from typing import Any

from monoboost._core.numeric.statistics import RowWeights
from monoboost._data.targets.targets import Targets
from monoboost._losses.protocol import Loss
from monoboost._params import Params
from monoboost._training.leaves.refit import helpful_count

# Depth, reg_lambda, subsample, colsample_bytree, and a factor on the learning rate.
SETTINGS = (
    (6, 1, 1.0, 1.0, 1),
    (8, 10, 0.9, 0.9, 1),  # for clean tables with deep interactions
    (5, 1, 0.5, 0.8, 1),  # for small or noisy ones
    (6, 10, 0.8, 0.3, 1),  # for many features that say much the same
    (2, 1, 0.7, 0.7, 2),  # for effects that nearly add up
)
MAX_ROUNDS = 3000
PATIENCE = 40
MANY_ROWS = 30_000  # from here on, a lower rate costs more time than it is worth
# The fields that autofit chooses, unless the user has set them.
CHOSEN = (
    "learning_rate",
    "max_depth",
    "reg_lambda",
    "min_child_weight",
    "subsample",
    "colsample_bytree",
    "refit",
)


def portfolio(params: Params, targets: Targets, loss: Loss) -> list[Params]:
    """Return the user's parameters under each setting. A field that is not its default stays."""
    unit_weight = RowWeights(targets.weight, len(targets.y)).unit_weight()
    rate = 0.06 if len(targets.y) < MANY_ROWS else 0.1
    defaults = Params()
    kept = {
        name: getattr(params, name)
        for name in (*CHOSEN, "n_estimators", "early_stopping_rounds")
        if getattr(params, name) != getattr(defaults, name)
    }
    settings = []
    for depth, reg_lambda, subsample, colsample, factor in SETTINGS:
        chosen: dict[str, Any] = {
            "n_estimators": MAX_ROUNDS,
            "early_stopping_rounds": PATIENCE,
            "learning_rate": factor * rate,
            "max_depth": depth,
            "reg_lambda": reg_lambda * unit_weight,
            "min_child_weight": unit_weight,
            "subsample": subsample,
            "colsample_bytree": colsample,
            "refit": helpful_count(loss, kept.get("max_depth", depth)),
        }
        setting = replace(params, validation_fraction=0.0, **chosen | kept)
        if setting not in settings:
            settings.append(setting)
    return settings
