"""Turning rows into the codes that trees grow and run on."""

from monoboost._by_feature import by_position
from monoboost._core.coded import Coded
from monoboost._core.exact import ExactFinder
from monoboost._core.finder import SplitFinder
from monoboost._core.histograms import HistogramFinder
from monoboost._core.layout import suits_histograms
from monoboost._core.sparse import SparseFinder
from monoboost._core.statistics import RowWeights
from monoboost._core.team import Team
from monoboost._data.arrays import Array
from monoboost._data.binning import book_for_others, refuse_merged_integers, training_book
from monoboost._data.schema import Schema
from monoboost._model.rows import Rows
from monoboost._params import Params
from monoboost._threads import thread_count

AUTO_EXACT_ROWS = 2000
THREAD_VALUES = 5000  # fewer values than this do not keep a further thread busy


class Coder:
    """The split method, the bins and the threads that suit some rows."""

    def __init__(self, rows: Rows, schema: Schema, params: Params) -> None:
        columns, weight, n_rows = rows.columns, rows.labels.weight, rows.columns.n_rows
        refuse_merged_integers(columns, schema)
        busy = 1 + n_rows * columns.n_features // THREAD_VALUES
        self._team = team = Team(min(thread_count(params.n_jobs), busy))
        small = params.tree_method == "auto" and n_rows <= AUTO_EXACT_ROWS
        self._exact, self._sparse = small or params.tree_method == "exact", columns.sparse
        counts = None
        if weight is not None and not self._exact:
            counts = RowWeights(weight, n_rows).integers(n_rows)
        fixed = by_position("edges", params.edges, schema.n_features, schema.names)
        bins = None if self._exact else params.max_bins
        self._book = training_book(columns, counts, schema.scales(), fixed, bins, team)

    def code(self, rows: Rows, *, unseen: bool = False) -> Coded:
        """Return the codes of some of those rows, or of `unseen` ones."""
        book = book_for_others(self._book, rows.columns, self._team) if unseen else self._book
        return Coded(rows.columns, book, self._team)

    def finder(self, coded: Coded, directions: Array, max_depth: int) -> SplitFinder:
        """Return the quickest way to this method's splits."""
        if self._sparse and (self._exact or not suits_histograms(coded)):
            return SparseFinder(coded, directions, max_depth)
        if self._exact:
            return ExactFinder(coded, directions)
        return HistogramFinder(coded, directions, max_depth)
