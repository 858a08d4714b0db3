"""From labels, weights and terms as the caller gave them, to checked `Targets`."""

from typing import Any

import numpy as np

from monoboost._core.binning.columns import Columns
from monoboost._core.loss.losses import logs
from monoboost._data.dataset import Dataset
from monoboost._data.input.column import Distinct
from monoboost._data.input.inputs import Input
from monoboost._data.input.vectors import per_row, read_only, refuse_rows
from monoboost._data.raw_data import RawData
from monoboost._data.targets.classes import ClassLabels, names_classes, query_numbers
from monoboost._data.targets.outcome import Outcome
from monoboost._data.targets.rules import LabelRules
from monoboost._data.targets.targets import Targets
from monoboost._data.targets.terms import check_offset, read_term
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


def void_rows(raw_data: RawData, X: Input, weight: Array | None) -> Array:
    """Mark the rows of weight 0, and those with neither an exposure nor a total."""
    void = np.zeros(X.n_rows, bool) if weight is None else weight == 0
    if raw_data.exposure is not None:
        unexposed = read_term("exposure", raw_data.exposure, X) == 0
        if unexposed.any():
            y = per_row(X.paired(raw_data.y, "y"), "y", X.n_rows)
            void |= unexposed & ((y == 0) | np.isnan(y))
    return void


class TargetReader:
    """Reads all but the features of some rows. Messages number the rows as the caller does.

    Attributes
    ----------
    dropped
        Marks the rows that say nothing, and whose contents are never an error. None if none.
    kept
        The numbers of the other rows. None if none is dropped.
    """

    def __init__(self, raw_data: RawData, X: Input) -> None:
        """X is `raw_data.X`, read."""
        self._raw_data = raw_data
        self._X = X
        self._weight = checked_weights(raw_data.weight, X)
        void = void_rows(raw_data, X, self._weight)
        if void.all():
            raise ValueError("no row has both a weight and an exposure above 0")
        self.dropped: Array | None = None
        self.kept: Array | None = None
        if void.any():
            self.dropped = void
            self.kept = np.flatnonzero(~void)

    def dataset(self, columns: Columns, targets: Targets) -> Dataset:
        """Join the features of all rows to the targets of the kept ones."""
        return Dataset(columns if self.kept is None else columns.take(self.kept), targets)

    def read(self, rules: LabelRules, outcome: Outcome) -> Targets:
        """Return the targets of the kept rows."""
        targets = Targets(
            y=self._read_y(outcome),
            weight=self._weight,
            offset=self._read_offset(rules, outcome),
            query=self._read_query(rules),
        )
        if self.kept is not None:
            targets = targets.take(self.kept)
        self._check(targets, rules)
        if self._raw_data.exposure is None:
            return targets
        return with_exposure(targets, self._read_exposure(), rules)

    def _read_y(self, outcome: Outcome) -> Array:
        """Return numbers as they are, and classes as their positions."""
        n_rows = self._X.n_rows
        y = self._X.paired(self._raw_data.y, "y")
        classes = outcome.labels
        if isinstance(y, Distinct):  # a classifier's
            classes = classes or (0, 1)
        elif outcome.binary and isinstance(outcome.binary[1], str) and not names_classes(y, n_rows):
            classes = None  # then 1 stands for the positive class
        if classes is None:
            return per_row(y, "y", n_rows)
        return read_only(ClassLabels(y, n_rows, self.dropped).positions(classes))

    def _read_offset(self, rules: LabelRules, outcome: Outcome) -> Array | None:
        if self._raw_data.offset is None:
            return None
        n_outputs = rules.n_outputs(len(outcome.classes or ()))
        offset = read_term("offset", self._raw_data.offset, self._X, n_outputs)
        if rules.task == "multiclass" and offset.shape[1] == 1:
            raise ValueError("offset: the softmax loss needs a column of offsets for each class")
        return offset

    def _read_query(self, rules: LabelRules) -> Array | None:
        group = self._raw_data.group
        if (rules.task == "ranking") != (group is not None):
            raise ValueError(
                "group holds each row's query id. The ranking loss needs it, and no other takes "
                f"it; the loss is {rules.loss_name!r}."
            )
        if group is None:
            return None
        if isinstance(group, str):
            group = self._X.column(group, "group")
        else:
            group = self._X.paired(group, "group")
        return query_numbers(group, self._X.n_rows, self.dropped)

    def _read_exposure(self) -> Array:
        exposure = read_term("exposure", self._raw_data.exposure, self._X)
        if self.kept is not None:
            exposure = exposure[self.kept]
        bad = ~np.isfinite(exposure) | (exposure < MIN_SCALE)
        rule = "it must be above 0, unless the row's label or its weight is 0"
        refuse_rows(bad, exposure, self.kept, "exposure", rule)
        return read_only(exposure)

    def _check(self, targets: Targets, rules: LabelRules) -> None:
        y = targets.y
        refuse_rows(~np.isfinite(y), y, self.kept, "y", "labels must be finite")
        largest = float(max(y.max(), -y.min())) or 1.0
        heaviest = 1.0 if targets.weight is None else float(targets.weight.max())
        if min(largest, heaviest, largest * heaviest) < MIN_SCALE:
            raise ValueError(
                f"the largest label ({largest:g}), the largest weight ({heaviest:g}) and their "
                f"product must be at least {MIN_SCALE:g}; scale them up"
            )
        if targets.offset is not None:
            check_offset(targets.offset, self.kept)
        rules.check(y, self.kept)


def with_exposure(targets: Targets, exposure: Array, rules: LabelRules) -> Targets:
    """Return the targets of rows whose labels each sum `exposure` independent units.

    That makes them rates, weighted by exposure. For counts, an offset of its log is the same.
    """
    if rules.exposure == "rate":
        return targets._replace(y=read_only(targets.y / exposure), exposure=exposure)
    if rules.exposure == "count":
        offset = logs(exposure)
        if targets.offset is not None:
            offset = targets.offset + offset
        return targets._replace(offset=offset, count_exposure=exposure)
    return targets
