"""The loss for ordering the rows of each query."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monoboost._checks import whole_number
from monoboost._core.loss.losses import LossKernel
from monoboost._core.loss.ranking import Queries
from monoboost._core.numeric.statistics import mean
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.input.vectors import refuse_rows
from monoboost._data.targets.classes import query_numbers
from monoboost._data.targets.targets import Targets
from monoboost._losses.bound import BoundLoss
from monoboost._losses.compiled import CompiledLoss, floats, weights
from monoboost._losses.metrics import LossMetric, Scorer
from monoboost._losses.protocol import BaseScore, Floats, Loss
from monoboost._typing import Array

MAX_RELEVANCE = 31


def ndcg_shortfall(queries: Queries, raw: Floats, weight: Floats | None) -> float:
    """Return 1 less the mean NDCG. A query weighs the mean of its rows' weights."""
    row_weight = 1 if weight is None else weight
    return 1 - mean(queries.ndcg(floats(raw)), row_weight / queries.sizes)


class NdcgShortfall(LossMetric):
    """It needs the rows' queries, and sorts them out only once."""

    def scorer(self, loss: Loss, targets: Targets, pool: ThreadPool) -> Scorer:
        assert isinstance(loss, Ranking)
        assert targets.query is not None
        queries = Queries(targets.y, targets.query, loss.k, pool)
        weight = targets.weight_array()
        return lambda fitted, raw: ndcg_shortfall(queries, raw[0], weight)


@dataclass(frozen=True, eq=False)
class Ranking(CompiledLoss):
    """LambdaMART for the NDCG of each query's top `k`, with a gain of 2^y - 1.

    Its metric is 1 - NDCG@k. Where a method gets no `group`, all the rows are one query.

    Parameters
    ----------
    k
        The number of top rows of each query that count.

    Examples
    --------
    >>> import monoboost as mb
    >>> params = mb.Params(loss=mb.Ranking(k=5))
    >>> queries = [row // 2 for row in range(40)]
    >>> model = mb.train([[0], [1]] * 20, [0, 2] * 20, params, group=queries)
    >>> model.predict([[0], [1]]).argmax().item()
    1
    """

    k: int = 10
    name = "ranking"
    _task = "ranking"
    _built_in_metric = NdcgShortfall("1 - NDCG")

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", whole_number("Ranking's k", self.k, 1, 2**31 - 1))

    def _queries(self, y: Floats, group: Any) -> Queries:
        if group is None:
            group = np.zeros(len(y), np.intp)
        query = query_numbers(group, len(y), None)
        return Queries(floats(y), query, self.k, ThreadPool(1))

    def _base_score(self, targets: Targets, n_classes: int) -> BaseScore:
        return 0.0  # only the order within a query matters

    def _kernels(self) -> list[LossKernel]:
        return []

    def _bind(self, targets: Targets, pool: ThreadPool) -> BoundLoss:
        return BoundRanking(self, targets, pool)

    def init_score(self, y: Floats, weight: Floats | None = None) -> float:
        return 0.0

    def grad_hess(self, y: Floats, raw: Floats, group: Any = None) -> tuple[Floats, Floats]:
        return self._queries(y, group).derivatives(floats(raw))

    def metric(
        self, y: Floats, raw: Floats, weight: Floats | None = None, group: Any = None
    ) -> float:
        return ndcg_shortfall(self._queries(y, group), raw, weights(weight))

    def loss_params(self) -> dict[str, Any]:
        return {"k": self.k}

    def _check_labels(self, y: Floats, rows: Any) -> None:
        rule = f"the ranking loss needs grades of relevance from 0 to {MAX_RELEVANCE}"
        refuse_rows(~((y >= 0) & (y <= MAX_RELEVANCE)), y, rows, "y", rule)


class BoundRanking(BoundLoss):
    """The derivatives of a row depend on the others in its query."""

    def __init__(self, loss: Ranking, targets: Targets, pool: ThreadPool) -> None:
        super().__init__(loss, targets, pool)
        assert targets.query is not None
        self._queries = Queries(targets.y, targets.query, loss.k, pool)

    def derivatives(self, output: int) -> tuple[Array, Array]:
        return self._queries.derivatives(self._inputs[output])
