"""What a call of `train` or `autofit` asks for, checked."""

from typing import Any, NamedTuple

from monoboost._data.dataset import Dataset
from monoboost._data.features.schema import Schema
from monoboost._data.raw_data import RawData
from monoboost._data.reader import Encoding, read_training
from monoboost._data.targets.outcome import Outcome
from monoboost._losses.protocol import Loss
from monoboost._losses.registry import checked_loss, refuse_falling_transform
from monoboost._model.state import ModelState, refuse_conflicts
from monoboost._params import Params
from monoboost._params.directions import schema_directions
from monoboost._training.setup.label_checks import huge_label, with_unit_weights
from monoboost._training.setup.warm_start import (
    inherited_loss,
    inherited_params,
    refuse_broken_promises,
    with_schema,
)


class FitSpec(NamedTuple):
    """All that is settled before rows are held out.

    Attributes
    ----------
    prior
        The model to continue.
    presumes_positive
        Whether the positive class is only the label that sorts last.
    warnings
        About the labels.
    noise_shares
        As in `Pooling`.
    """

    params: Params
    schema: Schema
    loss: Loss
    monotone: tuple[int, ...]
    outcome: Outcome
    prior: ModelState | None
    presumes_positive: bool
    warnings: tuple[str, ...]
    noise_shares: dict[int, float]


def checked_spec(
    raw_data: RawData,
    params: Params | None,
    prior: ModelState | None = None,
    validation: Any = None,
) -> tuple[FitSpec, Dataset]:
    """Return the spec and its rows. A y that is a `Distinct` is a classifier's."""
    params = checked_params(params)
    if prior is None:
        loss = chosen_loss(params)
        known = None
    else:
        prior.refuse_sparse(raw_data.X)
        params = inherited_params(params, prior)
        loss = inherited_loss(params, prior)
        known = prior.encoding
    data = read_training(raw_data, loss._label_rules(), params._declarations(), known, validation)
    columns, targets = data.dataset

    if prior is not None:
        prior = with_schema(prior, data.encoding.schema)
    spec = consistent_spec(params, loss, data.encoding, prior)
    spec = spec._replace(presumes_positive=data.presumes_positive, noise_shares=data.noise_shares)
    if huge := huge_label(targets, loss, params):
        row = huge.row if data.kept is None else data.kept[huge.row]
        spec = spec._replace(warnings=(huge.message(f"row {row}"),))
    return spec, Dataset(columns, with_unit_weights(targets, params))


def consistent_spec(
    params: Params, loss: Loss, encoding: Encoding, prior: ModelState | None = None
) -> FitSpec:
    """Return the spec of these parts, or raise ValueError if they do not suit each other."""
    monotone = schema_directions(encoding.schema, params.monotone)
    refuse_conflicts(loss, monotone, params, encoding.outcome)
    if any(monotone):
        refuse_falling_transform(loss)
    if prior is not None:
        refuse_broken_promises(prior, monotone, params)
    return FitSpec(
        params=params,
        schema=encoding.schema,
        loss=loss,
        monotone=monotone,
        outcome=encoding.outcome,
        prior=prior,
        presumes_positive=False,
        warnings=(),
        noise_shares={},
    )


def chosen_loss(params: Params) -> Loss:
    """Return the loss that the parameters name, or the default one."""
    return checked_loss("squared_error" if params.loss is None else params.loss)


def checked_params(params: Params | None) -> Params:
    """Return the parameters of a call."""
    if not isinstance(params, Params | None):
        raise TypeError(f"params must be a Params, not a {type(params).__name__}")
    return params or Params()
