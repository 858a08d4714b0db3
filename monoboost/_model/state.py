"""Everything that a model consists of."""

from dataclasses import dataclass
from typing import NamedTuple

from monoboost._core.binning.columns import Columns
from monoboost._core.tree.stored import StoredTrees
from monoboost._data.features.schema import Schema
from monoboost._data.input.inputs import Input, is_sparse_matrix
from monoboost._data.input.values import Label
from monoboost._data.reader import Encoding
from monoboost._data.targets.outcome import Outcome
from monoboost._losses.protocol import BaseScore, Loss
from monoboost._params import Params
from monoboost._typing import Array


class BlendPart(NamedTuple):
    """One setting in autofit's average: its share, its fits, and the fields that autofit chose."""

    share: float
    folds: int
    settings: dict[str, float]


@dataclass(frozen=True)
class ModelState:
    """What training produces, and what a file holds."""

    schema: Schema
    monotone: tuple[int, ...]
    loss: Loss
    params: Params
    outcome: Outcome
    base_score: BaseScore
    history: tuple[float, ...] | None
    trees: StoredTrees  # with several outputs, the trees serve them in turn
    out_of_fold: float | None = None  # the metric, for a model from autofit
    blend: tuple[BlendPart, ...] | None = None  # likewise
    source: str | None = None  # the library, for an imported model
    source_monotone: tuple[int, ...] | None = None  # the constraints that it was given there

    @property
    def encoding(self) -> Encoding:
        """How the model reads rows."""
        return Encoding(self.schema, self.outcome)

    @property
    def positive(self) -> Label | None:
        """Of two classes, the one whose probability the directions are about."""
        labels = self.outcome.labels
        if labels is None:
            return 1 if self.loss._task == "binary" else None
        return labels[1] if len(labels) == 2 else None

    def refuse_sparse(self, X: object) -> None:
        """Raise ValueError for a sparse matrix, if the model's own library reads one otherwise."""
        if self.source == "XGBoost" and is_sparse_matrix(X):
            raise ValueError(
                "X is sparse, and the model is from XGBoost, which reads an absent entry as "
                "missing where monoboost reads 0. Pass a dense array: with NaN there to predict "
                "as XGBoost does, or X.toarray() if they are zeros."
            )

    def columns(self, X: Input, dropped: Array | None = None) -> Columns:
        """Return the features of X, as the trees read them."""
        self.refuse_sparse(X.given)
        return self.schema.columns(X, dropped)


def output_count(loss: Loss, outcome: Outcome) -> int | None:
    """Return the number of raw scores in a row, or None if it has just a number."""
    return loss._n_outputs(len(outcome.classes or ()))


def refuse_conflicts(
    loss: Loss, monotone: tuple[int, ...], params: Params, outcome: Outcome
) -> None:
    """Raise ValueError for an option that means nothing under this loss."""
    if loss._task == "multiclass" and any(monotone):
        raise ValueError(
            "monotone: the softmax loss has unordered classes, so a direction means nothing. If "
            "they have an order, use Ordinal (loss='ordinal'), which keeps each P(y >= k) monotone."
        )
    if loss._has_classes and params.bounds is not None:
        raise ValueError(f"bounds: the {loss.name} loss's probabilities must add up to 1")
    if params.positive is not None and len(outcome.labels or ()) > 2:
        raise ValueError("positive names one of two classes, and y has more. Leave it out.")
    if outcome.exposure is not False and loss._exposure is None:
        raise ValueError(
            f"exposure needs the poisson, gamma or tweedie loss, not {loss.name!r}. To add to the "
            "raw score, use offset; to count some rows more, use weight."
        )
