"""Whether a fit draws working sets, how large they are, and how long each is kept."""

import math
from typing import NamedTuple

from monoboost._data.features.schema import Schema
from monoboost._data.rare_levels import categories_of
from monoboost._losses.protocol import Loss
from monoboost._params import Params

# The automatic size. Each of these keeps the test loss within about 0.3% of that on all the rows.
ROWS_PER_CUBE_ROOT = 750  # of the number of rows: 75,000 of a million
ROWS_PER_LEVEL = 15  # of a category, each of which has an effect to learn
USUAL_DEPTH = 6
DEPTH_SHARE = 0.2  # more rows for each level of a tree beyond that
MAX_EFFICIENCY = 1.5
STEPS_BEFORE_GROWTH = 9  # rounds times the learning rate
MIN_CHILDREN = 500  # of min_child_weight, that the drawn rows' own hessians must add up to

MIN_SAVING = 1.6  # with fewer rows for each drawn one, the draws cost what they save
MIN_ROUNDS = 10  # a shorter fit is quick anyway, and has no later rounds to correct a sample
MAX_ROUNDS_KEPT = 20


class Budget(NamedTuple):
    """The working sets of one fit.

    Attributes
    ----------
    n_rows
        All the training rows.
    rows
        The size that was asked for, or else the automatic one before `size` adjusts it.
    """

    params: Params
    n_rows: int
    rows: float

    @property
    def rounds(self) -> int:
        """A set is kept until the fit has had time to learn about one full step from it."""
        return max(round(min(1 / self.params.learning_rate, MAX_ROUNDS_KEPT)), 1)

    def size(self, round_: int, efficiency: float, hessian: float, unit_weight: float) -> float:
        """Return the expected size of the set that is drawn in this round.

        Parameters
        ----------
        round_
            Counting those of a model that is being continued.
        efficiency
            How many rows of a uniform draw each of its rows is worth.
        hessian
            Of all the rows.
        unit_weight
            The weight of one observation.
        """
        params = self.params
        if params.working_rows is not None:
            return self.rows
        # What is left to learn grows fainter, so it takes ever more rows to tell it from noise.
        progress = max(round_ * params.learning_rate / STEPS_BEFORE_GROWTH, 1)
        size = self.rows * progress * progress / min(efficiency, MAX_EFFICIENCY)
        # A child must hold min_child_weight in drawn rows, so a high one would make trees coarse.
        needed = MIN_CHILDREN * (params.min_child_weight - unit_weight)
        if needed >= hessian:
            return self.n_rows
        return max(size, self.n_rows * needed / hessian) if needed > 0 else size

    def pays(self, size: float) -> bool:
        """Tell whether a set of this size is worth drawing."""
        saving = MIN_SAVING if self.params.working_rows is None else 1
        return self.n_rows > saving * size


def why_all_rows(params: Params, loss: Loss) -> str | None:
    """Return the reason why this fit can have no working set, if there is one."""
    if params.refit == 0:
        return "refit=0 is plain boosting"
    if loss._task == "ranking":
        return "a query's rows cannot be drawn apart"
    if loss._is_custom:
        return "a custom loss may hold something for each training row"
    return None


def working_budget(params: Params, loss: Loss, schema: Schema, n_rows: int) -> Budget | None:
    """Return the working sets for a fit on so many rows, or None if it uses them all."""
    asked = params.working_rows
    if asked == "all" or why_all_rows(params, loss):
        return None
    if asked is None and (params.tree_method == "exact" or params.n_estimators < MIN_ROUNDS):
        return None
    rows = _automatic_rows(params, schema, n_rows) if asked is None else asked
    budget = Budget(params, n_rows, rows)
    return budget if budget.pays(rows) else None


def _automatic_rows(params: Params, schema: Schema, n_rows: int) -> float:
    n_levels = sum(len(schema.features[j].levels) for j in categories_of(schema))
    rows = ROWS_PER_CUBE_ROOT * _cube_root(n_rows) + ROWS_PER_LEVEL * n_levels
    extra_depth = max(params.max_depth - USUAL_DEPTH, 0)
    return rows * (1 + DEPTH_SHARE * extra_depth)


def _cube_root(number: int) -> int:
    """Return it rounded up. The C library's last bit differs between platforms, so check it."""
    root = math.floor(math.cbrt(number)) - 1
    while root**3 < number:
        root += 1
    return root
