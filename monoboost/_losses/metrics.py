"""A loss's default metric: its name, and how it is measured on some rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.input.vectors import read_only
from monoboost._data.targets.targets import Targets
from monoboost._losses.results import loss_number
from monoboost._typing import Array

if TYPE_CHECKING:  # it imports this module
    from monoboost._losses.protocol import Loss

# Takes the loss as fitted so far, and raw scores with a row for each output.
Scorer: TypeAlias = Callable[["Loss", Array], float]


@dataclass(frozen=True)
class LossMetric:
    """The metric that a loss's `metric` method gives. Lower is better."""

    name: str

    def scorer(self, loss: "Loss", targets: Targets, pool: ThreadPool) -> Scorer:
        """Return a function that measures raw scores against these rows."""
        weight = targets.weight_array()
        has_several_outputs = loss._n_outputs(0) is not None

        def score(fitted: "Loss", raw: Array) -> float:
            by_row = read_only(raw.T if has_several_outputs else raw[0])
            value = fitted.metric(targets.y, by_row, weight)
            return loss_number(fitted, "metric", value, infinite=True)

        return score


CUSTOM_METRIC = LossMetric("custom metric")
LOG_LOSS = LossMetric("log loss")
