"""What the package asks of a loss.

The public methods are those that a user writes. The members with an underscore are all else that
differs between losses, so no code outside this folder needs to know a loss's class. Their defaults
suit a custom loss, and the underscore keeps them clear of its own names.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from monoboost._core.loss.losses import LossKernel
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.targets.rules import LabelRules, Task
from monoboost._data.targets.targets import Targets
from monoboost._losses.base_score import best_constant
from monoboost._losses.bound import BoundLoss
from monoboost._losses.links import CUSTOM, IDENTITY, Link
from monoboost._losses.metrics import CUSTOM_METRIC, LossMetric, Scorer

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
BaseScore: TypeAlias = float | tuple[float, ...]  # a tuple has one for each output


def is_built_in(kind: type) -> bool:
    """Tell whether a class is one of the package's own."""
    return kind.__module__.partition(".")[0] == "monoboost"


def nearest_built_in(kind: type) -> type:
    """Return the class itself if it is built in, and else the first such class above it."""
    return next(filter(is_built_in, kind.__mro__))


class Loss(ABC):
    """A training objective. Every method takes whole, read-only float64 arrays.

    Attributes
    ----------
    name
        Identifies the loss in a model file; see `register_loss`.

    Examples
    --------
    >>> import monoboost as mb
    >>> import numpy as np
    >>> class Squared(mb.Loss):
    ...     name = "my_squared_error"
    ...
    ...     def init_score(self, y, weight):
    ...         return np.average(y, weights=weight)
    ...
    ...     def grad_hess(self, y, raw):
    ...         return raw - y, np.ones_like(y)
    ...
    ...     def metric(self, y, raw, weight):
    ...         return np.average((raw - y) ** 2, weights=weight)
    >>> mb.train([[0], [0]], [1, 3], mb.Params(loss=Squared())).predict_one([0])
    2.0
    """

    name: str

    @abstractmethod
    def init_score(self, y: Floats, weight: Floats) -> float:
        """Return the constant raw score that boosting starts from."""

    @abstractmethod
    def grad_hess(self, y: Floats, raw: Floats) -> tuple[Floats, Floats]:
        """Return each row's unweighted first and second derivative. Hessians must be >= 0."""

    @abstractmethod
    def metric(self, y: Floats, raw: Floats, weight: Floats) -> float:
        """Score raw predictions for early stopping. Lower is better."""

    def transform(self, raw: Floats) -> Floats:
        """Turn raw scores into predictions. It must never decrease."""
        return raw

    def validate(self, y: Floats) -> None:  # noqa: B027
        """Raise ValueError if the labels do not suit this loss."""

    def loss_params(self) -> dict[str, Any]:
        """Return the JSON values that this loss's decoder needs to rebuild it."""
        return {}

    def renew_leaf(self, residual: Floats, weight: Floats) -> float:
        """Return a leaf's value from y - raw of its rows. Left undefined, leaves take Newton's."""
        raise NotImplementedError(f"the loss {self.name!r} does not renew leaves")

    # What kind of loss this is.

    _task: ClassVar[Task] = "regression"  # what the labels are
    _built_in_metric: ClassVar[LossMetric | None] = CUSTOM_METRIC  # None if there is no metric
    _of_residuals: ClassVar[bool] = False  # whether it depends on y - raw alone
    _exposure: ClassVar[Literal["count", "rate"] | None] = None  # as in LabelRules

    @property
    def _is_custom(self) -> bool:
        return not is_built_in(type(self))

    def _overrides(self, method: str) -> bool:
        """Tell whether the user has replaced a method of the nearest built-in class."""
        built_in = nearest_built_in(type(self))
        return getattr(getattr(self, method), "__func__", None) is not getattr(built_in, method)

    @property
    def _has_classes(self) -> bool:
        """Whether it predicts a probability for each class."""
        return self._task in ("ordinal", "multiclass")

    @property
    def _metric(self) -> LossMetric | None:
        return CUSTOM_METRIC if self._overrides("metric") else self._built_in_metric

    @property
    def _link(self) -> Link:
        return CUSTOM if self._overrides("transform") else self._built_in_link()

    def _built_in_link(self) -> Link:
        return IDENTITY

    @property
    def _quantiles(self) -> tuple[float, ...]:
        """The quantile that each output predicts; empty if the outputs are no quantiles."""
        return ()

    @property
    def _renews_leaves(self) -> bool:
        """Whether Newton's leaf values are replaced after growth."""
        return self._overrides("renew_leaf") or bool(self._quantiles)

    @property
    def _renews_to_quantiles(self) -> bool:
        """Whether the new values are quantiles of the residuals, which compiled code can find."""
        return bool(self._quantiles) and not self._overrides("renew_leaf")

    def _n_outputs(self, n_classes: int) -> int | None:
        """Return the number of raw scores in a row, or None if it has just a number."""
        return None

    def _by_output(self) -> Sequence["Loss"]:
        """Return the loss of each output, if they are fitted one by one; else the loss alone."""
        return [self]

    # Its labels.

    def _label_rules(self) -> LabelRules:
        """Return what the readers of the data need to know."""

        def check(y: Floats, rows: Any) -> None:
            self._check_labels(y, rows)  # first, since it can name the row
            self.validate(y)

        return LabelRules(
            loss_name=self.name,
            task=self._task,
            has_classes=self._has_classes,
            may_be_binary=self._task == "binary" or self._is_custom,
            exposure=self._exposure,
            n_outputs=self._n_outputs,
            check=check,
        )

    def _check_labels(self, y: Floats, rows: Any) -> None:  # noqa: B027
        """As `validate`, with each label's row in the caller's data (None if its position)."""

    def _warnings(self, targets: Targets, n_steps: float) -> list[str]:
        """Return any doubts about a fit whose learning rates add up to `n_steps`."""
        return []

    # Its own parameters, where training chooses them.

    @property
    def _awaits_labels(self) -> bool:
        """Whether the user has left a parameter to be chosen from the labels."""
        return False

    def _started(self, targets: Targets, n_classes: int) -> Self:
        """Return the loss with which a new fit begins."""
        return self

    def _averaged(self, fitted: Sequence[tuple[Self, float]]) -> Self:
        """Return the loss of an average of fits, given each one's loss and share."""
        return self

    def _check_fitted(self, n_classes: int) -> None:  # noqa: B027
        """Raise ValueError unless a trained model could have this loss."""

    # Its part in a fit.

    def _base_score(self, targets: Targets, n_classes: int) -> BaseScore:
        """Return the constant raw score that suits these rows best, given their offsets."""
        return best_constant(self, targets)

    def _kernels(self) -> list[LossKernel]:
        """Return compiled derivatives for each output, or none if `grad_hess` must be called."""
        return []

    def _bind(self, targets: Targets, pool: ThreadPool) -> BoundLoss:
        """Return the object that gives one fit its derivatives."""
        return BoundLoss(self, targets, pool)

    def _scorer(self, targets: Targets, pool: ThreadPool) -> Scorer:
        """Return a function that gives the metric on these rows."""
        # A loss without a metric says so once it is asked for one.
        return (self._metric or CUSTOM_METRIC).scorer(self, targets, pool)
