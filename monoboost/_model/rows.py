"""Labelled rows: as the caller gave them, and ready to train or validate on."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from monoboost._core.binning.columns import Columns
from monoboost._core.runtime.collective import allreduce_sum
from monoboost._data.labels import read_only
from monoboost._model.state import Outcome
from monoboost._typing import Array

EXTRAS = ("offset", "exposure", "group")  # what may be given as the name of a column


@dataclass(frozen=True, eq=False)
class RawData:
    """Rows as the caller gave them."""

    X: Any
    y: Any
    weight: Any = None
    offset: Any = None
    exposure: Any = None
    group: Any = None

    def named_columns(self) -> dict[str, str]:
        """Return the column that holds each of the offset, the exposure and the group, if any."""
        return {role: name for role in EXTRAS if isinstance(name := getattr(self, role), str)}

    def like(self, outcome: Outcome, whose: str) -> "RawData":
        """Return these rows with the same terms as others. A column's name need not be repeated."""
        terms = {}
        for name in ("offset", "exposure"):
            own = getattr(self, name)
            used = getattr(outcome, name)
            terms[name] = used if own is None and isinstance(used, str) else own
            if (terms[name] is None) != (used is False):
                has = (
                    f"no {name}, but these rows do" if used is False else f"an {name}, so pass one"
                )
                raise ValueError(f"{whose} has {has}")
        return replace(self, **terms)


class Targets(NamedTuple):
    """What is known of each row beside its features. A weight of None stands for all ones."""

    y: Array
    weight: Array | None
    offset: Array | None  # a vector, or a matrix with a row for each row
    query: Array | None
    part: Array | None = None  # among peers: the number of the row's partition, ascending
    exposure: Array | None = None  # if y is a rate: what it is per, which multiplies the weight

    def take(self, rows: Array) -> "Targets":
        """Return these rows only."""
        return Targets._make(None if own is None else read_only(own[rows]) for own in self)

    def positions(self) -> Array | None:
        """Return each row's position among all the workers' rows; None on one machine."""
        if self.part is None:
            return None
        parts, counts = np.unique(self.part, return_counts=True)
        sizes = dict(sorted(allreduce_sum(list(zip(parts.tolist(), counts.tolist(), strict=True)))))
        starts = np.cumsum([0, *sizes.values()])[np.searchsorted(list(sizes), parts)]
        shifts = np.repeat(starts - (counts.cumsum() - counts), counts)
        return np.asarray(shifts + np.arange(len(self.y)), np.uint32)

    def of_output(self, output: int) -> "Targets":
        """Return the labels with one output's offset, as a vector."""
        if self.offset is None or self.offset.ndim == 1:
            return self
        return self._replace(offset=np.array(self.offset[:, output % self.offset.shape[1]]))

    def weight_array(self) -> Array:
        """Return the weights as a loss takes them, with any exposure."""
        return read_only(self.exposed(np.ones(len(self.y)) if self.weight is None else self.weight))

    def exposed(self, values: Array) -> Array:
        """Return each row's value times its exposure, if y is a rate.

        A whole weight multiplies after that, so that it acts exactly as repeated rows do.
        """
        return values if self.exposure is None else values * self.exposure

    def with_offset(self, scores: Array) -> Array:
        """Return scores, which have a row for each output, plus the offset."""
        return scores if self.offset is None else scores + self.offset.T


class Dataset(NamedTuple):
    """Features, with finite labels and positive weights."""

    columns: Columns
    labels: Targets

    def take(self, rows: Array) -> "Dataset":
        """Return these rows only. The features are not copied."""
        return Dataset(self.columns.take(rows), self.labels.take(rows))
