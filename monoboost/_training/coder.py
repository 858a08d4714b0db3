"""Turning rows into the codes that trees grow and run on."""

from monoboost._core.coded import Coded
from monoboost._core.statistics import RowWeights
from monoboost._core.team import Team
from monoboost._data.binning import bin_book, same_bins, value_book
from monoboost._params import Params
from monoboost._threads import thread_count
from monoboost._training.rows import Rows

AUTO_EXACT_ROWS = 2000
THREAD_VALUES = 5000  # fewer values than this do not keep a further thread busy


class Coder:
    """The split method, the bins and the threads that suit some rows."""

    def __init__(self, rows: Rows, params: Params) -> None:
        busy = 1 + len(rows) * rows.columns.n_features // THREAD_VALUES
        self.team = Team(min(thread_count(params.n_jobs), busy))
        small = params.tree_method == "auto" and len(rows) <= AUTO_EXACT_ROWS
        self.exact = small or params.tree_method == "exact"
        if not self.exact:
            weights = RowWeights(rows.weight, len(rows))
            counts = None if rows.weight is None else weights.integers(len(rows))
            self._book = bin_book(rows.columns, counts, params.max_bins, self.team)

    def code(self, rows: Rows, *, unseen: bool = False) -> Coded:
        """Return the codes of some of those rows, or of `unseen` ones."""
        columns, team = rows.columns, self.team
        if self.exact:
            return Coded(columns, value_book(columns, team), team)
        return Coded(columns, same_bins(self._book, columns, team) if unseen else self._book, team)
