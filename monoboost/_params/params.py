"""The parameters of a fit."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

from monoboost._by_feature import ByFeature, checked_dict
from monoboost._checks import boolean, real_number, whole_number
from monoboost._data.features.declarations import Declarations
from monoboost._losses.protocol import Loss
from monoboost._losses.registry import checked_loss
from monoboost._params.declarations import (
    checked_edges,
    checked_levels,
    checked_positive,
    checked_special_codes,
)
from monoboost._params.directions import checked_directions
from monoboost._params.interactions import checked_interactions
from monoboost._threads import checked_n_jobs

MAX_DEPTH = 1000
MIN_WORKING_ROWS = 100  # so that a draw is never empty
TreeMethod: TypeAlias = Literal["auto", "hist", "exact"]
TREE_METHODS = get_args(TreeMethod)
WHOLE_NUMBERS = {
    "n_estimators": (1, 10_000_000),
    "max_depth": (1, MAX_DEPTH),
    "random_state": (0, 2**64 - 1),
    "max_bins": (2, 65_535),
    "early_stopping_rounds": (1, 10_000_000),
    "refit": (0, 10_000_000),
}
REAL_NUMBERS = {
    "learning_rate": "(0, inf)",
    "reg_lambda": "[0, inf)",
    "min_child_weight": "[0, inf)",
    "min_split_gain": "[0, inf)",
    "subsample": "(0, 1]",
    "colsample_bytree": "(0, 1]",
    "base_score": "(-inf, inf)",
    "validation_fraction": "[0, 1)",
    "refit_lambda": "[0, inf)",
    "max_delta_step": "[0, inf)",
    "reg_alpha": "[0, inf)",
    "colsample_bylevel": "(0, 1]",
    "colsample_bynode": "(0, 1]",
}
# The fields that files and pickles of format version 1 lack, with the values that they had in
# effect. These stay as they are when a default changes.
ADDED_FIELDS = {"positive": None, "balance": True, "working_rows": "all"}


def _checked_working_rows(working_rows: Any) -> int | str | None:
    if not isinstance(working_rows, str | None):
        return whole_number("working_rows", working_rows, MIN_WORKING_ROWS, 2**31 - 1)
    if working_rows not in (None, "all"):
        raise ValueError(f"working_rows must be a number of rows or 'all', not {working_rows!r}")
    return working_rows


def _checked_bound(bound: Any, open_end: float) -> float | None:
    if bound is None or bound == open_end:
        return None
    return real_number("a bound", bound)


def _checked_bounds(bounds: Any) -> tuple[float | None, float | None] | None:
    if bounds is None:
        return None
    is_sequence = isinstance(bounds, Collection) and not isinstance(bounds, str | set | dict)
    if not is_sequence or len(bounds) != 2:
        raise TypeError(f"bounds must be (low, high), with None for an open end, not {bounds!r}")
    given_low, given_high = bounds
    low = _checked_bound(given_low, -math.inf)
    high = _checked_bound(given_high, math.inf)
    if low is not None and high is not None and low >= high:
        raise ValueError(f"bounds must be (low, high) with low under high, not {bounds!r}")
    return low, high


@dataclass(frozen=True, kw_only=True)
class Params:
    """The parameters of `train`, checked as soon as they are made.

    Attributes
    ----------
    loss
        A `Loss`, or the name of one that needs no parameter. None is squared error, or the loss of
        `init_model`.
    monotone
        One direction per feature, or a dict by name or position. A direction is +1, -1, 0,
        "increasing" or "decreasing".
    n_estimators
        The number of rounds; with early stopping, the most. A round adds a tree for each output.
    learning_rate
        The factor on every leaf value.
    max_depth
        The most splits between the root and a leaf.
    reg_lambda
        The L2 penalty on leaf values, in units of weighted hessian.
    min_child_weight
        The least weighted hessian in a child.
    min_split_gain
        A split needs more gain than this. Gain includes the factor 1/2.
    subsample
        The share of rows drawn for each tree, without replacement.
    colsample_bytree
        The share of features drawn for each tree.
    random_state
        The seed of the sampling and of `validation_fraction`. An estimator also takes None or a
        `RandomState`.
    tree_method
        "hist", "exact", or "auto", which is exact up to 2,000 rows unless `max_bins` is lowered.
    max_bins
        The most bins for one feature's values under "hist".
    base_score
        The starting raw score. None asks the loss.
    early_stopping_rounds
        Stop after this many rounds without a better validation metric, and keep the trees up to the
        best round.
    validation_fraction
        The share of rows held out when `train` gets no `validation`.
    refit
        The number of older trees whose leaves are fitted again in each round. None chooses, and is
        0 without a constraint or a working set. 0 is plain gradient boosting, on every row and
        feature.
    refit_lambda
        The ridge of the refit, in units of weighted hessian. None chooses.
    categories
        By name or position: a feature's levels from lowest to highest, or "unordered". It overrides
        what the column's type says.
    special
        By name or position: a feature's codes that have effects of their own, outside its order.
        One list of codes serves every column of numbers.
    edges
        By name or position: the only thresholds allowed for a feature.
    interactions
        Groups of features, by name or position, that may share a branch; any other feature acts
        alone. Or the most features in a branch.
    bounds
        (low, high), to which predictions are clipped. None leaves an end open.
    max_delta_step
        The greatest size of a leaf before the learning rate. 0 sets no limit.
    reg_alpha
        The L1 penalty on leaf values, in units of weighted gradient.
    colsample_bylevel
        The share of a tree's features drawn for each depth.
    colsample_bynode
        The share of a depth's features drawn for each node.
    positive
        Of two classes, the one whose probability the model gives, and the directions are about.
        Labels of 0 and 1, booleans and an ordered type need none.
    balance
        Whether a log-link model is shifted so that its predictions add up to the total of the
        training labels.
    working_rows
        The expected number of rows in a working set: the sample, drawn by gradient, on which
        several rounds grow their trees. "all" uses every row in every round. None chooses, and
        draws working sets from about 42,000 rows on.
    n_jobs
        The most threads. None or -1 is every usable core. It never changes the model.

    Examples
    --------
    >>> import monoboost as mb
    >>> from dataclasses import replace
    >>> params = mb.Params(loss="logistic", monotone={"income": +1})
    >>> replace(params, max_depth=3).max_depth
    3
    """

    loss: Loss | str | None = None
    monotone: Sequence[int | str] | Mapping[Any, int | str] | None = None
    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int = 6
    reg_lambda: float = 1.0
    min_child_weight: float = 1.0
    min_split_gain: float = 0.0
    subsample: float = 1.0
    colsample_bytree: float = 1.0
    random_state: int = 0
    tree_method: TreeMethod = "auto"
    max_bins: int = 256
    base_score: float | None = None
    early_stopping_rounds: int | None = None
    validation_fraction: float = 0.0
    refit: int | None = None
    refit_lambda: float | None = None
    categories: Mapping[Any, Sequence[Any] | str] | None = None
    special: Mapping[Any, Sequence[Any]] | Sequence[float] | None = None
    edges: Mapping[Any, Sequence[Any]] | None = None
    interactions: int | Sequence[Collection[Any]] | None = None
    bounds: tuple[float | None, float | None] | None = None
    max_delta_step: float = 0.0
    reg_alpha: float = 0.0
    colsample_bylevel: float = 1.0
    colsample_bynode: float = 1.0
    positive: Any = None
    balance: bool = True
    working_rows: int | Literal["all"] | None = None
    n_jobs: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.tree_method, str) or self.tree_method not in TREE_METHODS:
            raise ValueError(f"tree_method must be one of {TREE_METHODS}, not {self.tree_method!r}")
        checked: dict[str, object] = {
            "loss": None if self.loss is None else checked_loss(self.loss),
            "monotone": checked_directions(self.monotone),
            "categories": checked_dict("categories", self.categories, checked_levels),
            "special": checked_special_codes(self.special),
            "edges": checked_dict("edges", self.edges, checked_edges),
            "interactions": checked_interactions(self.interactions),
            "bounds": _checked_bounds(self.bounds),
            "positive": checked_positive(self.positive),
            "balance": boolean("balance", self.balance),
            "working_rows": _checked_working_rows(self.working_rows),
            "n_jobs": checked_n_jobs(self.n_jobs),
        }
        for name in (*WHOLE_NUMBERS, *REAL_NUMBERS):
            value = getattr(self, name)
            is_optional = getattr(Params, name) is None
            if value is None and is_optional:
                continue
            if name in WHOLE_NUMBERS:
                checked[name] = whole_number(name, value, *WHOLE_NUMBERS[name])
            else:
                checked[name] = real_number(name, value, REAL_NUMBERS[name])
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def _declarations(self) -> Declarations:
        """Return what the readers of the data need to know."""
        mentioned: list[Any] = []
        for value in vars(self).values():
            if isinstance(value, Mapping):
                mentioned.extend(value)
        if isinstance(self.interactions, tuple):
            for group in self.interactions:
                mentioned.extend(group)
        return Declarations(
            categories=self.categories,
            special=self.special,
            edges=self.edges,
            positive=self.positive,
            mentioned=tuple(mentioned),
        )

    def __getstate__(self) -> dict[str, Any]:
        # As plain dicts, so that a pickle names no private class.
        state = vars(self).items()
        return {name: dict(value) if isinstance(value, dict) else value for name, value in state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in (ADDED_FIELDS | state).items():
            object.__setattr__(self, name, ByFeature(value) if isinstance(value, dict) else value)
