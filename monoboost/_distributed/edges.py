"""The bin edges of one machine, from summaries of bounded size.

A summary of a feature is a sorted list of entries. Each is a single value with its exact weight, or
a gap between two of those with the weight inside it. The edges depend only on the values beside
each cut, the heavy ones and the very ends. So gaps that may hold any such are opened until none is.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from monoboost._core.binning.bin_mapper import BinSpec
from monoboost._core.binning.edges import between, deciding
from monoboost._data.features.schema import Schema
from monoboost._distributed.selection import RowSelection
from monoboost._training.setup.binning import ordinary_values, spare_bins
from monoboost._typing import Array

# The values that one pass may bring together, over all the features.
MAX_SAMPLED = 2**20
MAX_LISTED = 2**23
SLICES = 16  # that an average gap is taken to have, to foresee where a cut falls in it
NONE = np.empty(0)
WEIGH = 0  # two values of `Question.stride`
LIST = 1


class Question(NamedTuple):
    """What a pass asks about one feature.

    Attributes
    ----------
    lows
        The lower ends of some open ranges. NaN is before every value.
    highs
        Their upper ends. NaN is after every value.
    stride
        LIST asks for every value in the ranges, with its weight. More asks for a sample: every
        `stride`-th value. WEIGH asks for the weight at each of `lows`, and between them.
    """

    lows: Array
    highs: Array
    stride: int


class Answer(NamedTuple):
    """Distinct values and their weights; or those of each gap and each known value in turn."""

    values: Array
    weights: Array
    rows: Array
    missing: bool


def answer(
    X: Any, selection: RowSelection, schema: Schema, questions: dict[int, Question]
) -> dict[int, Answer]:
    """Answer for one partition."""
    columns = selection.columns(X, schema)
    bin_specs = schema.bin_specs()
    answers = {}
    values = np.empty((min(4, schema.n_features), columns.n_rows))
    for first in range(0, schema.n_features, len(values)):
        if asked := questions.keys() & range(first, first + len(values)):
            columns.copy_to(first, values[: schema.n_features - first])
        for j in asked:
            answers[j] = _answer(questions[j], bin_specs[j], values[j - first], selection.weights)
    return answers


def _answer(question: Question, bin_spec: BinSpec, values: Array, weights: Array | None) -> Answer:
    lows, highs, stride = question
    spans_everything = np.isnan([*lows[:1], *highs[:1]]).all()
    if stride > LIST and spans_everything:  # any sample will do, so do not sort all
        sample, _, missing = ordinary_values(bin_spec, values[::stride].copy(), None)
        return Answer(np.unique(sample), NONE, NONE, missing)
    values, weights, missing = ordinary_values(bin_spec, values, weights)
    if stride == WEIGH:
        return _weighed(values, weights, lows, missing)

    # The positions of the sorted values that lie in the ranges, end to end.
    starts = np.where(np.isnan(lows), 0, values.searchsorted(lows, "right"))
    sizes = values.searchsorted(highs) - starts
    sizes_before = sizes.cumsum() - sizes
    inside = np.repeat(starts - sizes_before, sizes) + np.arange(sizes.sum())
    if stride > LIST:
        return Answer(np.unique(values[inside[::stride]]), NONE, NONE, missing)
    counts = np.ones(len(inside), np.int64) if weights is None else weights[inside]
    return _listed(values[inside], counts, missing)


def _weighed(values: Array, weights: Array | None, known: Array, missing: bool) -> Answer:
    """Return the rows and the weight of sorted values: before the first known one, at it, ..."""
    starts = values.searchsorted(known)
    stops = starts.copy()
    is_held = np.append(values, np.nan)[starts] == known  # few are, so search only for those
    stops[is_held] = values.searchsorted(known[is_held], "right")
    bounds = np.concatenate([[0], np.column_stack([starts, stops]).ravel(), [len(values)]])
    sums = NONE if weights is None else np.diff(np.append(0, weights.cumsum())[bounds])
    return Answer(NONE, sums, np.diff(bounds).astype(np.int32), missing)


def _listed(values: Array, weights: Array, missing: bool) -> Answer:
    order = values.argsort()
    values = values[order]
    weights = weights[order]
    firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))[: len(values)]
    return Answer(values[firsts], np.add.reduceat(weights, firsts), NONE, missing)


def join(parts: list[dict[int, Answer]]) -> dict[int, Answer]:
    """Return the answers of several partitions together."""
    joined = {}
    for j in parts[0]:
        values, weights, rows, missing = zip(*(part[j] for part in parts), strict=True)
        if len(rows[0]):
            joined[j] = Answer(NONE, np.add.reduce(weights), np.add.reduce(rows), any(missing))
        elif any(map(len, weights)):
            joined[j] = _listed(np.concatenate(values), np.concatenate(weights), any(missing))
        else:
            joined[j] = Answer(np.unique(np.concatenate(values)), NONE, NONE, any(missing))
    return joined


class Summary:
    """What is known of one feature. `bin_spec` is complete once nothing is left to ask."""

    def __init__(self, bin_spec: BinSpec, n_rows: int, bins: int, n_features: int) -> None:
        self.bin_spec = bin_spec
        self._bins = bins
        self._margin = 1.0
        self._sample = max(min(MAX_SAMPLED // n_features, 2**14), 8 * bins)
        self._listed = max(min(MAX_LISTED // n_features, 2**18), 64 * bins)
        # A gap has NaN for its value.
        self._values = np.array([np.nan])
        self._weights = np.array([n_rows])
        self._rows = np.array([n_rows])
        self.question: Question | None = self._open(np.array([0]), min(self._listed, self._sample))

    def take_answer(self, found: Answer) -> None:
        """Take the answer to the question, and choose the next."""
        assert self.question is not None
        self.bin_spec = self.bin_spec._replace(missing=found.missing)
        known = self._values[~np.isnan(self._values)]
        if self.question.stride > LIST:
            self.question = Question(np.union1d(known, found.values), NONE, WEIGH)
            return
        if self.question.stride == WEIGH:
            values = np.full(len(found.rows), np.nan)
            values[1::2] = self.question.lows
            self._keep(values, found.weights if len(found.weights) else found.rows, found.rows)
        else:
            self._fill(found)
        self.question = self._next()

    def _keep(self, values: Array, weights: Array, rows: Array) -> None:
        """Keep the entries that hold rows. Two gaps that then touch become one."""
        values = values[rows > 0]
        weights = weights[rows > 0].astype(np.int64)
        rows = rows[rows > 0].astype(np.int64)
        is_gap = np.isnan(values)
        follows_gap = np.append(False, is_gap[:-1])[: len(values)]
        firsts = np.flatnonzero(~(is_gap & follows_gap))
        self._values = values[firsts]
        self._weights = np.add.reduceat(weights, firsts)
        self._rows = np.add.reduceat(rows, firsts)

    def _fill(self, found: Answer) -> None:
        """Put the listed values in the place of their gaps."""
        assert self.question is not None
        places = self._opened[self.question.highs.searchsorted(found.values, "right")]
        self._rows[self._opened] = 0
        entries = zip(
            (self._values, self._weights, self._rows),
            (found.values, found.weights, np.array(1)),
            strict=True,
        )
        self._keep(*(np.insert(array, places, new) for array, new in entries))

    def _next(self) -> Question | None:
        """Return the next question, or None once the edges are known."""
        gaps = np.isnan(self._values)
        count = len(self._values)
        if count == 0:
            return None
        size = self._rows[gaps].sum() / (SLICES * (gaps.sum() or 1))
        entry_of, weights = self._sliced(gaps, size)
        spare = spare_bins(self.bin_spec, self.bin_spec.missing, self._bins)
        cuts, heavy, ends = deciding(weights, self._bins, spare)
        below = entry_of[cuts - 1]
        above = entry_of[cuts]
        needed = self._weights > heavy
        for entries in (slice(ends), slice(-ends, None), below, above):
            needed[entries] = True
        if not (needed & gaps).any():
            edges = map(between, self._values[below].tolist(), self._values[above].tolist())
            self.bin_spec = self.bin_spec._replace(edges=np.fromiter(edges, np.float64))
            return None
        # Each cut depends on those before it, so it wanders by some slices once their gaps open.
        totals = self._weights.cumsum()
        places = weights.cumsum()[cuts - 1]
        steps = np.minimum(np.arange(len(cuts)), np.arange(len(cuts))[::-1]) + 4
        reach = self._margin * np.sqrt(steps) * size * totals[-1] / self._rows.sum()
        # Mark the entries within reach of any cut: +1 where a range opens, -1 after it ends.
        near = np.bincount(totals.searchsorted(places - reach), minlength=count + 2)
        near -= np.bincount(totals.searchsorted(places + reach) + 1, minlength=count + 2)
        needed |= near.cumsum()[:count] > 0
        return self._open(np.flatnonzero(needed & gaps), self._listed)

    def _sliced(self, gaps: Array, size: float) -> tuple[Array, Array]:
        """Cut the gaps into slices of `size` rows. Return each slice's entry and its weight.

        They are finer in the lower tail, where the bins are too, and where the cuts begin.
        """
        rows = self._rows[gaps]
        depth = (self._rows.cumsum()[gaps] - rows) / self._rows.sum()
        slices = np.ones(len(gaps), np.intp)
        slices[gaps] = np.minimum(np.ceil(rows / size * (1 + 0.03 / (depth + 2e-4))), rows)
        entry_of = np.repeat(np.arange(len(gaps)), slices)
        lasts = slices.cumsum() - 1
        each = (self._weights / slices)[entry_of]
        inner = np.floor(each * (lasts[entry_of] - np.arange(len(entry_of)))).astype(np.int64)
        return entry_of, np.diff(self._weights.cumsum()[entry_of] - inner, prepend=0)

    def _open(self, gaps: Array, most: int) -> Question:
        """Ask for the values in these gaps, or for a sample of them if they have too many rows."""
        padded = np.concatenate([[np.nan], self._values, [np.nan]])
        rows = int(self._rows[gaps].sum())
        self._opened = gaps
        if rows <= most:
            stride = LIST
            self._margin *= 2  # should the cuts leave these gaps too, look further next time
        else:
            stride = max(2, rows // self._sample)
        return Question(padded[gaps], padded[gaps + 2], stride)


def find_bin_specs(
    schema: Schema,
    n_rows: int,
    bins: int,
    ask: Callable[[dict[int, Question]], dict[int, Answer]],
) -> list[BinSpec]:
    """Return each feature's bins. `ask` makes a pass over the training rows."""
    bin_specs = schema.bin_specs()
    features = enumerate(schema.features)
    fixed = {j: feature.edges for j, feature in features if feature.edges is not None}
    summaries = {
        j: Summary(bin_spec, n_rows, bins, len(bin_specs))
        for j, bin_spec in enumerate(bin_specs)
        if not bin_spec.n_levels and j not in fixed
    }
    flags = dict.fromkeys(fixed, Question(NONE, NONE, WEIGH))  # only whether any value is missing
    while True:
        unsettled = {j: summary.question for j, summary in summaries.items() if summary.question}
        if not flags and not unsettled:
            return bin_specs
        answers = ask(flags | unsettled)
        for j in flags:
            bin_specs[j] = bin_specs[j]._replace(
                edges=np.array(fixed[j], np.float64), missing=answers[j].missing
            )
        for j in answers.keys() - flags:
            summaries[j].take_answer(answers[j])
            bin_specs[j] = summaries[j].bin_spec
        flags = {}
