"""What a call of `train` or `autofit` asks for, checked."""

from typing import NamedTuple

from monoboost._data.classes import ClassLabels, classes_in
from monoboost._data.inputs import Input
from monoboost._data.schema import Schema
from monoboost._data.values import Label
from monoboost._directions import schema_directions
from monoboost._losses.classes import Ordinal, Softmax
from monoboost._losses.protocol import Loss
from monoboost._losses.registry import checked_loss, refuse_falling_transform
from monoboost._model.contents import Contents, Outcome, refuse_conflicts
from monoboost._model.row_checks import checked_rows, dropped_rows
from monoboost._model.rows import Given, Rows
from monoboost._params import Params
from monoboost._training.continuing import inherited_params, refuse_broken_promises
from monoboost._training.features import read_features, set_aside


class Problem(NamedTuple):
    """All that is settled before rows are held out. `prior` is the model to continue."""

    params: Params
    schema: Schema
    loss: Loss
    monotone: tuple[int, ...]
    outcome: Outcome
    prior: Contents | None


def checked_problem(
    given: Given, params: Params | None, prior: Contents | None = None
) -> tuple[Problem, Rows]:
    """Return the problem and its rows."""
    params = checked_params(params)
    X, given = Input(given.X), given if prior is None else given.like(prior.outcome, "init_model")
    set_aside(X, given.named_columns(), params)
    dropped = dropped_rows(given.weight, X.n_rows)
    if prior is None:
        loss = chosen_loss(params)
        schema, columns = read_features(X, params, dropped)
        classes = None
        if isinstance(loss, Ordinal | Softmax):
            classes = classes_in(
                ClassLabels(given.y, X.n_rows, dropped).column, isinstance(loss, Ordinal)
            )
    else:
        params, loss, schema = inherited_params(params, prior), prior.loss, prior.schema
        columns, classes = schema.columns(X, dropped), prior.outcome.classes
    problem = posed(params, schema, loss, classes, given, prior)
    return problem, checked_rows(columns, X, given, loss, problem.outcome, dropped)


def posed(
    params: Params,
    schema: Schema,
    loss: Loss,
    classes: tuple[Label, ...] | None,
    given: Given,
    prior: Contents | None,
) -> Problem:
    """Return the problem, if its parts suit each other."""
    monotone = schema_directions(schema, params.monotone)
    terms = (
        own if isinstance(own, str) else own is not None for own in (given.offset, given.exposure)
    )
    outcome = Outcome(classes, *terms)
    refuse_conflicts(loss, monotone, params, outcome)
    if any(monotone):
        refuse_falling_transform(loss)
    if prior is not None:
        refuse_broken_promises(prior, monotone, params)
    return Problem(params, schema, loss, monotone, outcome, prior)


def chosen_loss(params: Params) -> Loss:
    """Return the loss that the parameters name, or the default one."""
    return checked_loss("squared_error" if params.loss is None else params.loss)


def checked_params(params: Params | None) -> Params:
    """Return the parameters of a call."""
    if not isinstance(params, Params | None):
        raise TypeError(f"params must be a Params, not a {type(params).__name__}")
    return params or Params()
