"""What a call of `train` or `autofit` asks for, checked."""

from typing import Any, NamedTuple

import numpy as np

from monoboost._by_feature import by_position
from monoboost._data import rare_levels
from monoboost._data.dataset import Dataset
from monoboost._data.features.learning import read_features, read_more_features, set_aside
from monoboost._data.features.schema import Schema
from monoboost._data.input.column import Distinct, distinct
from monoboost._data.input.inputs import Input
from monoboost._data.input.tables import vector_column
from monoboost._data.input.values import Label, label_of
from monoboost._data.raw_data import RawData
from monoboost._data.targets.classes import ClassLabels
from monoboost._data.targets.positive import Classes, has_classes, read_classes
from monoboost._data.targets.reading import checked_rows, dropped_rows
from monoboost._losses.protocol import Loss
from monoboost._losses.registry import checked_loss, refuse_falling_transform
from monoboost._model.state import ModelState, Outcome, refuse_conflicts
from monoboost._params import Params
from monoboost._params.directions import schema_directions
from monoboost._training.setup.label_checks import huge_label, with_unit_weights
from monoboost._training.setup.warm_start import (
    inherited_classes,
    inherited_params,
    refuse_broken_promises,
    with_schema,
)
from monoboost._typing import Array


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

    def pooled(
        self, evidence: dict[int, rare_levels.Evidence], table: rare_levels.TableFacts
    ) -> "FitSpec":
        """Return the spec without the levels that are no evidence."""
        schema = self.schema
        prior = self.prior
        declared = by_position(
            "categories", self.params.categories, schema.n_features, schema.names
        )
        n_known = {j: len(prior.schema.features[j].levels) for j in evidence} if prior else {}
        schema, noise_shares = rare_levels.pooled(schema, evidence, table, declared, n_known)
        return self._replace(schema=schema, noise_shares=noise_shares)


def checked_spec(
    given: RawData, params: Params | None, prior: ModelState | None = None, validation: Any = None
) -> tuple[FitSpec, Dataset]:
    """Return the spec and its rows. A y that is a `Distinct` is a classifier's."""
    params = checked_params(params)
    X = Input(given.X)
    given = given if prior is None else given.like(prior.outcome, "init_model")
    set_aside(X, given.named_columns(), params)
    dropped = dropped_rows(given, X)
    if prior is None:
        loss = chosen_loss(params)
        schema, columns = read_features(X, params, dropped)
    else:
        params = inherited_params(params, prior)
        # A custom loss may hold more than its `loss_params` show, so the one passed is used.
        passed = params.loss
        loss = passed if isinstance(passed, Loss) and passed._is_custom else prior.loss
        prior.refuse_sparse(X)
        schema, columns = read_more_features(X, prior.schema, params, dropped)
    classes = _classes(given, X, dropped, loss, params, prior, validation)
    spec = posed(params, schema, loss, classes, given, prior)
    rows = checked_rows(columns, X, given, loss, spec.outcome, dropped)
    kept = None if dropped is None else np.flatnonzero(~dropped)
    if huge := huge_label(rows.labels, loss, params):
        row = huge.row if kept is None else kept[huge.row]
        spec = spec._replace(warnings=(huge.message(f"row {row}"),))
    labels = rows.labels
    if rare_levels.categories_of(schema):
        sizes = rare_levels.row_sizes(labels, loss)
        evidence = rare_levels.level_evidence(schema, rows.columns, labels.y, sizes)
        spec = spec.pooled(evidence, rare_levels.TableFacts.of(labels, spec.outcome))
        columns = rare_levels.recoded(columns, schema, spec.schema)
        rows = Dataset(columns if kept is None else columns.take(kept), labels)
    if prior is not None:
        spec = spec._replace(prior=with_schema(prior, spec.schema))
    return spec, Dataset(rows.columns, with_unit_weights(labels, params))


def _classes(
    given: RawData,
    X: Input,
    dropped: Array | None,
    loss: Loss,
    params: Params,
    prior: ModelState | None,
    validation: Any,
) -> Classes:
    if prior is not None and prior.outcome.labels is not None:
        return inherited_classes(params, prior)
    y = X.paired(given.y, "y")
    if not has_classes(y, X.n_rows, loss, params.positive):
        return Classes()
    column = ClassLabels(y, X.n_rows, dropped).column
    validated = _labels_of(validation) if column.typed == "ordered" else []
    classes = read_classes(column, loss, params.positive, isinstance(y, Distinct), validated)
    if prior is not None and classes.binary == (1, 0):
        raise ValueError("positive: init_model gives the probability of 1. Leave it out.")
    return classes


def _labels_of(validation: Any) -> list[Label | None]:
    """Return the labels that the validation rows hold. Any fault in them is named later."""
    try:
        column = vector_column(validation.y, "y", Input(validation.X).n_rows)
    except (AttributeError, TypeError, ValueError):
        return []
    return [label_of(value) for value, _ in distinct(column, None).held()]


def posed(
    params: Params,
    schema: Schema,
    loss: Loss,
    classes: Classes,
    given: RawData,
    prior: ModelState | None,
) -> FitSpec:
    """Return the spec, if its parts suit each other."""
    monotone = schema_directions(schema, params.monotone)
    offset, exposure = (
        term if isinstance(term, str) else term is not None
        for term in (given.offset, given.exposure)
    )
    outcome = Outcome(classes.classes, offset, exposure, classes.binary)
    refuse_conflicts(loss, monotone, params, outcome)
    if any(monotone):
        refuse_falling_transform(loss)
    if prior is not None:
        refuse_broken_promises(prior, monotone, params)
    return FitSpec(params, schema, loss, monotone, outcome, prior, classes.is_presumed, (), {})


def chosen_loss(params: Params) -> Loss:
    """Return the loss that the parameters name, or the default one."""
    return checked_loss("squared_error" if params.loss is None else params.loss)


def checked_params(params: Params | None) -> Params:
    """Return the parameters of a call."""
    if not isinstance(params, Params | None):
        raise TypeError(f"params must be a Params, not a {type(params).__name__}")
    return params or Params()
