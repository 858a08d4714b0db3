"""Everything that a model consists of."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from monoboost._data.schema import Schema
from monoboost._data.values import Label
from monoboost._losses.classes import Ordinal, Softmax
from monoboost._losses.foreign import Foreign
from monoboost._losses.log_link import LogLink
from monoboost._losses.protocol import Loss
from monoboost._losses.regression import output_losses
from monoboost._model.stored import StoredTrees
from monoboost._params import Params

BaseScore: TypeAlias = float | tuple[float, ...]  # a tuple has one for each output


class Outcome(NamedTuple):
    """What the labels were. A term is False if unused, else its column's name or True."""

    classes: tuple[Label, ...] | None = None
    offset: str | bool = False
    exposure: str | bool = False


@dataclass(frozen=True)
class Contents:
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
    source: str | None = None  # the library, for an imported model


def output_count(loss: Loss, outcome: Outcome) -> int | None:
    """Return the number of raw scores in a row, or None if it has just a number."""
    if isinstance(loss, Softmax):
        return len(outcome.classes or ())
    if isinstance(loss, Foreign):
        return loss.outputs
    each = output_losses(loss)
    return None if each[0] is loss else len(each)


def refuse_conflicts(
    loss: Loss, monotone: tuple[int, ...], params: Params, outcome: Outcome
) -> None:
    """Raise ValueError for an option that means nothing under this loss."""
    if isinstance(loss, Softmax) and any(monotone):
        raise ValueError(
            "monotone: the softmax loss has unordered classes, so a direction means nothing. If "
            "they have an order, use Ordinal (loss='ordinal'), which keeps each P(y >= k) monotone."
        )
    if isinstance(loss, Softmax | Ordinal) and params.bounds is not None:
        raise ValueError(f"bounds: the {loss.name} loss's probabilities must add up to 1")
    if outcome.exposure is not False and not isinstance(loss, LogLink):
        raise ValueError(
            f"exposure needs the poisson, gamma or tweedie loss, not {loss.name!r}. To add to the "
            "raw score, use offset; to count some rows more, use weight."
        )
