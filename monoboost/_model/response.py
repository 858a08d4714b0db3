"""From the trees' scores to predictions: the offset, the link, the exposure and the bounds."""

import math
from typing import Any

import numpy as np

from monoboost._core.loss.losses import logs
from monoboost._data.input.inputs import Input
from monoboost._data.input.rows import as_mapping
from monoboost._data.input.vectors import refuse_rows
from monoboost._data.targets.terms import check_offset, read_term
from monoboost._model.state import ModelState, output_count
from monoboost._typing import Array

WITHOUT = {"offset": "offset=0 leaves it out", "exposure": "exposure=1 gives the rate"}


class Response:
    """One model's steps after its trees.

    Attributes
    ----------
    link
        The transform of a single float, where it is known.
    is_bare
        Whether the link is all that there is to do.
    """

    def __init__(self, state: ModelState) -> None:
        self._loss = state.loss
        self._outcome = state.outcome
        self._outputs = output_count(self._loss, self._outcome)
        self._bounds = None
        if state.params.bounds is not None:
            low, high = state.params.bounds
            low = -math.inf if low is None else low
            high = math.inf if high is None else high
            self._bounds = low, high
        self.link: Any = self._loss._link.of_number if self._outputs is None else None
        takes_terms = self._outcome.offset is not False or self._outcome.exposure is not False
        self.is_bare = bool(self.link) and not takes_terms and not self._bounds

    def terms(self, X: Input, offset: Any, exposure: Any) -> tuple[Array | None, Array | None]:
        """Return each row's offset and exposure, if the model takes them."""
        if self.is_bare and offset is None and exposure is None:
            return None, None
        offset = self._chosen("offset", offset)
        exposure = self._chosen("exposure", exposure)
        if offset is not None:
            offset = read_term("offset", offset, X, self._outputs)
            check_offset(offset, None)
        if exposure is not None:
            exposure = read_term("exposure", exposure, X)
            bad = ~np.isfinite(exposure) | (exposure < 0)
            refuse_rows(bad, exposure, None, "exposure", "it must be finite and not negative")
        return offset, exposure

    def terms_if_any(
        self, X: Input, offset: Any, exposure: Any
    ) -> tuple[Array | None, Array | None]:
        """As `terms`, but where there is none to be had, the offset is 0 and the exposure 1."""

        def is_lacking(given: Any, used: str | bool) -> bool:
            return given is None and used is not False and used not in (X.names or ())

        if is_lacking(offset, self._outcome.offset):
            offset = 0.0
        if is_lacking(exposure, self._outcome.exposure):
            exposure = 1.0
        return self.terms(X, offset, exposure)

    def terms_of_row(self, row: Any, offset: Any, exposure: Any) -> tuple[Any, Any]:
        """Return one row's offset and exposure, if the model takes them."""
        offset = _from_row(row, "offset", self._chosen("offset", offset))
        exposure = _from_row(row, "exposure", self._chosen("exposure", exposure))
        if _is_plain(offset, -math.inf) and _is_plain(exposure, 0):
            return offset, exposure
        # Anything else is checked as a table of one row is.
        as_vectors = (None if term is None else [term] for term in (offset, exposure))
        checked = self.terms(Input(np.empty((1, 0))), *as_vectors)
        offset, exposure = (None if vector is None else vector[0] for vector in checked)
        return offset, exposure

    def _chosen(self, name: str, given: Any) -> Any:
        """Return the term that was given, or else the name of the column that training used."""
        used = getattr(self._outcome, name)
        if used is False and given is not None:
            raise ValueError(f"the model was trained without an {name}, so it takes none")
        if used is True and given is None:
            raise ValueError(
                f"the model was trained with an {name}, so it needs {name}=; {WITHOUT[name]}"
            )
        if given is None and isinstance(used, str):
            return used
        return given

    def finish(self, scores: Any, raw: bool, offset: Any, exposure: Any) -> Any:
        """Return the predictions, or the whole raw scores, of one row or of many."""
        if offset is not None:
            scores = scores + offset
        if raw and exposure is not None:
            shift = np.where(exposure, logs(np.array(exposure, np.float64, ndmin=1)), -np.inf)
            return scores + (shift if np.ndim(scores) else shift.item())
        if raw:
            return scores
        values = self._transform(scores)
        if exposure is not None:
            values = values * exposure
        if self._bounds is None:
            return values
        low, high = self._bounds
        if isinstance(values, float):
            return min(max(values, low), high)
        return values.clip(low, high)

    def monotone_form(self, scores: Any, offset: Any, exposure: Any) -> Any:
        """Return the predictions that the guarantee is about: for ordered classes, P(y >= k)."""
        if self._loss._task == "ordinal":
            return self._loss._link.cumulative(self.finish(scores, True, offset, exposure))
        return self.finish(scores, False, offset, exposure)

    def _transform(self, scores: Any) -> Any:
        if isinstance(scores, float) and self.link:
            return self.link(scores)
        given = np.atleast_1d(scores)
        values = np.asarray(self._loss.transform(given), dtype=np.float64)
        if values.shape != given.shape and self._loss._task != "ordinal":
            raise ValueError(f"transform of the loss {self._loss.name!r} changed the array's shape")
        if given is scores:
            return values
        # One number went in. The ordinal link makes a row of probabilities of it.
        return values[0] if values.ndim > 1 else values.item()


def _is_plain(term: Any, least: float) -> bool:
    return term is None or (type(term) in (float, int) and least <= term and abs(term) < 1e300)


def _from_row(row: Any, name: str, term: Any) -> Any:
    if not isinstance(term, str):
        return term
    keyed = row if type(row) is dict else as_mapping(row)
    if keyed is None or term not in keyed:
        raise ValueError(f"the row has no key {term!r} for its {name}. Add it, or pass {name}=.")
    return math.nan if keyed[term] is None else keyed[term]
