"""Checked rows, ready to train or validate on."""

from typing import NamedTuple

from monoboost._core.binning.columns import Columns
from monoboost._data.targets.targets import Targets
from monoboost._typing import Array


class Dataset(NamedTuple):
    """Features, with finite labels and positive weights."""

    columns: Columns
    targets: Targets

    def take(self, rows: Array) -> "Dataset":
        """Return these rows only. The features are not copied."""
        return Dataset(self.columns.take(rows), self.targets.take(rows))
