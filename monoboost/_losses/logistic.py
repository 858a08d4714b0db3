"""The loss for a probability."""

from typing import Any

from monoboost._core.loss.losses import LossKernel, sigmoids
from monoboost._data.input.vectors import refuse_rows
from monoboost._losses.compiled import CompiledLoss
from monoboost._losses.links import SIGMOID, Link
from monoboost._losses.metrics import LOG_LOSS
from monoboost._losses.protocol import Floats


class Logistic(CompiledLoss):
    """Cross-entropy on labels in [0, 1]. Raw scores are log-odds; the metric is the log loss.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = [[0]] * 4  # with no feature to split on, the model is the best constant
    >>> model = mb.train(X, [0, 0, 0, 1], mb.Params(loss=mb.Logistic()))
    >>> model.predict([[0]]).round(2)
    array([0.25])
    """

    name = "logistic"
    _task = "binary"
    _built_in_metric = LOG_LOSS

    def _built_in_link(self) -> Link:
        return SIGMOID

    def _kernel(self) -> LossKernel:
        return LossKernel("logistic")

    def transform(self, raw: Floats) -> Floats:
        return sigmoids(raw)

    def _check_labels(self, y: Floats, rows: Any) -> None:
        rule = "the logistic loss needs labels in [0, 1]. For two others, set positive in Params"
        refuse_rows(~((y >= 0) & (y <= 1)), y, rows, "y", rule)
