"""The classes, the terms and the base score in a model file."""

from typing import Any

from monoboost._checks import real_number
from monoboost._data.targets.outcome import Outcome
from monoboost._losses.protocol import BaseScore, Loss
from monoboost._model.io.feature_format import read_labels
from monoboost._model.io.json_values import numbers_from


def write_outcome(outcome: Outcome) -> dict[str, Any]:
    """Return the keys that describe the labels."""
    negative, positive = outcome.binary or (None, None)
    return {
        "classes": outcome.classes,
        "negative": negative,
        "positive": positive,
        "offset": outcome.offset,
        "exposure": outcome.exposure,
    }


def read_outcome(document: dict[str, Any], loss: Loss) -> Outcome:
    """Return what a file says of its labels, if that suits its loss."""
    for term in ("offset", "exposure"):
        if not isinstance(document[term], str | bool):
            raise ValueError(f"{term} must be true, false or a column's name")
    classes = None if document["classes"] is None else read_labels(document["classes"], "classes")
    are_suitable = len(classes or ()) >= 2 if loss._has_classes else classes is None
    if not are_suitable:
        raise ValueError(f"classes does not suit the loss {loss.name!r}")
    loss._check_fitted(len(classes or ()))
    binary = None
    if document["negative"] is not None or document["positive"] is not None:
        binary = read_labels([document["negative"], document["positive"]], "negative and positive")
        if classes is not None:
            raise ValueError("a model with classes has no negative and positive")
    return Outcome(classes, document["offset"], document["exposure"], binary)


def read_base_score(document: dict[str, Any], outputs: int | None, n_trees: int) -> BaseScore:
    """Return the base score of a file, or one for each output."""
    if outputs is None:
        return real_number("base_score", document["base_score"])
    scores = numbers_from(document["base_score"], "base_score")
    if len(scores) != outputs or n_trees % outputs:
        raise ValueError(f"each of the {outputs} outputs needs a base_score, and as many trees")
    return tuple(scores.tolist())
