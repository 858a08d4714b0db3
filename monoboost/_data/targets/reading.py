"""From labels, weights and terms as the caller gave them, to checked rows."""

from typing import Any

import numpy as np

from monoboost._core.binning.columns import Columns
from monoboost._core.loss.losses import logs
from monoboost._data.dataset import Dataset, Targets
from monoboost._data.input.column import Distinct
from monoboost._data.input.inputs import Input
from monoboost._data.input.vectors import per_row, read_only, refuse_rows
from monoboost._data.raw_data import RawData
from monoboost._data.targets.classes import ClassLabels, names_classes, query_numbers
from monoboost._data.targets.terms import check_offset, read_term
from monoboost._losses.protocol import Loss
from monoboost._model.state import Outcome, output_count
from monoboost._typing import Array

MAX_ROWS = 2**31 - 1
MIN_SCALE = 1e-270  # below it, no double can scale the gradients up to full integers


def checked_weights(weight: Any, X: Input) -> Array | None:
    """Return the weights, if any, once they and the number of rows have been checked."""
    if X.n_rows == 0:
        raise ValueError("X is empty: it has no rows")
    if X.n_rows > MAX_ROWS:
        raise ValueError(f"X has {X.n_rows} rows, and the limit is {MAX_ROWS}")
    if weight is None:
        return None
    values = per_row(X.paired(weight, "weight"), "weight", X.n_rows)
    bad = ~np.isfinite(values) | (values < 0)
    refuse_rows(bad, values, None, "weight", "weights must be finite and not negative")
    if not values.any():
        raise ValueError(f"every weight is zero, from row 0 to row {X.n_rows - 1}")
    return values


def dropped_rows(given: RawData, X: Input) -> Array | None:
    """Mark the rows that say nothing, if there are any, once the weights have been checked."""
    dropped = void_rows(given, X, checked_weights(given.weight, X))
    if dropped.all():
        raise ValueError("no row has both a weight and an exposure above 0")
    return dropped if dropped.any() else None


def void_rows(given: RawData, X: Input, weight: Array | None) -> Array:
    """Mark the rows of weight 0, and those with neither an exposure nor a total."""
    void = np.zeros(X.n_rows, bool) if weight is None else weight == 0
    if given.exposure is not None:
        unexposed = read_term("exposure", given.exposure, X) == 0
        if unexposed.any():
            y = per_row(X.paired(given.y, "y"), "y", X.n_rows)
            void |= unexposed & ((y == 0) | np.isnan(y))
    return void


def checked_rows(
    columns: Columns, X: Input, given: RawData, loss: Loss, outcome: Outcome, dropped: Array | None
) -> Dataset:
    """Return the rows that are not dropped."""
    kept = None if dropped is None else np.flatnonzero(~dropped)
    labels = exposed(*checked_labels(X, given, loss, outcome, dropped), loss)
    return Dataset(columns if kept is None else columns.take(kept), labels)


def checked_labels(
    X: Input, given: RawData, loss: Loss, outcome: Outcome, dropped: Array | None
) -> tuple[Targets, Array | None]:
    """Return the kept rows' labels and exposures. Messages number rows as the caller does."""
    labels = _read_labels(X, given, loss, outcome, dropped)
    kept = None
    if dropped is not None:
        labels = labels.take(kept := np.flatnonzero(~dropped))
    _check_labels(labels, loss, kept)
    if given.exposure is None:
        return labels, None
    exposure = read_term("exposure", given.exposure, X)[slice(None) if kept is None else kept]
    bad = ~np.isfinite(exposure) | (exposure < MIN_SCALE)
    rule = "it must be above 0, unless the row's label or its weight is 0"
    refuse_rows(bad, exposure, kept, "exposure", rule)
    return labels, exposure


def _read_labels(
    X: Input, given: RawData, loss: Loss, outcome: Outcome, dropped: Array | None
) -> Targets:
    y = _read_y(X.paired(given.y, "y"), X.n_rows, outcome, dropped)
    weight = None if given.weight is None else per_row(given.weight, "weight", X.n_rows)
    offset = query = None
    if given.offset is not None:
        offset = read_term("offset", given.offset, X, output_count(loss, outcome))
        if loss._task == "multiclass" and offset.shape[1] == 1:
            raise ValueError("offset: the softmax loss needs a column of offsets for each class")
    if (loss._task == "ranking") != (given.group is not None):
        raise ValueError(
            f"group holds each row's query id. The ranking loss needs it, and no other takes it; "
            f"the loss is {loss.name!r}."
        )
    if (group := given.group) is not None:
        group = X.column(group, "group") if isinstance(group, str) else X.paired(group, "group")
        query = query_numbers(group, X.n_rows, dropped)
    return Targets(y, weight, offset, query)


def _read_y(y: Any, n_rows: int, outcome: Outcome, dropped: Array | None) -> Array:
    """Return numbers as they are, and classes as their positions."""
    labels = outcome.labels
    if isinstance(y, Distinct):  # a classifier's
        labels = labels or (0, 1)
    elif outcome.binary and isinstance(outcome.binary[1], str) and not names_classes(y, n_rows):
        labels = None  # then 1 stands for the positive class
    if labels is None:
        return per_row(y, "y", n_rows)
    return read_only(ClassLabels(y, n_rows, dropped).positions(labels))


def _check_labels(labels: Targets, loss: Loss, kept: Array | None) -> None:
    y = labels.y
    refuse_rows(~np.isfinite(y), y, kept, "y", "labels must be finite")
    label = float(max(y.max(), -y.min())) or 1.0
    heaviest = 1.0 if labels.weight is None else float(labels.weight.max())
    if min(label, heaviest, label * heaviest) < MIN_SCALE:
        raise ValueError(
            f"the largest label ({label:g}), the largest weight ({heaviest:g}) and their product "
            f"must be at least {MIN_SCALE:g}; scale them up"
        )
    if labels.offset is not None:
        check_offset(labels.offset, kept)
    loss._check_labels(y, kept)
    loss.validate(y)


def exposed(labels: Targets, exposure: Array | None, loss: Loss) -> Targets:
    """Return rows whose totals each sum `exposure` independent units.

    That makes them rates, weighted by exposure. For counts, an offset of its log is the same.
    """
    if exposure is None or not loss._takes_exposure:
        return labels
    if loss._is_of_counts:
        offset = logs(exposure)
        return labels._replace(offset=offset if labels.offset is None else labels.offset + offset)
    return labels._replace(y=read_only(labels.y / exposure), exposure=read_only(exposure))
