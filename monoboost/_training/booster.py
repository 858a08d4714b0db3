"""One fit's state, and what happens in a round."""

import numpy as np

from monoboost._core.coded import Coded
from monoboost._core.exact import ExactFinder
from monoboost._core.finder import SplitFinder
from monoboost._core.gradients import Gradients
from monoboost._core.grower import Grower
from monoboost._core.histograms import HistogramFinder
from monoboost._core.sampling import sample
from monoboost._core.statistics import RowWeights
from monoboost._core.team import Team
from monoboost._data.arrays import Array
from monoboost._data.binning import bin_book, same_bins, value_book
from monoboost._losses.protocol import Loss, inherits
from monoboost._params import Params
from monoboost._threads import thread_count
from monoboost._training.objective import set_gradients
from monoboost._training.renewal import Renewal
from monoboost._training.rows import Rows

AUTO_EXACT_ROWS = 2000
THREAD_VALUES = 5000  # fewer values than this do not keep a further thread busy


class Booster:
    """Grows the trees of one fit, one at a time."""

    def __init__(
        self, rows: Rows, loss: Loss, monotone: tuple[int, ...], base_score: float, params: Params
    ) -> None:
        self._rows, self._loss, self._params = rows, loss, params
        busy = 1 + len(rows) * rows.columns.n_features // THREAD_VALUES
        self._team = team = Team(min(thread_count(params.n_jobs), busy))
        small = params.tree_method == "auto" and len(rows) <= AUTO_EXACT_ROWS
        self._exact = small or params.tree_method == "exact"
        directions = np.array(monotone, np.int8)
        weights = RowWeights(rows.weight, len(rows))
        finder: SplitFinder
        if self._exact:
            self._coded = Coded(rows.columns, value_book(rows.columns, team), team)
            finder = ExactFinder(self._coded, directions)
        else:
            counts = None if rows.weight is None else weights.integers(len(rows))
            book = bin_book(rows.columns, counts, params.max_bins, team)
            self._coded = Coded(rows.columns, book, team)
            finder = HistogramFinder(self._coded, directions, params.max_depth)
        self._gradients = Gradients(len(rows), weights, finder.may_pack, team)
        self._grower = Grower(finder, self._gradients, params)
        self._raw = np.full(len(rows), base_score)
        self._renewal = None
        if not inherits(loss, "renew_leaf", Loss):
            self._renewal = Renewal(loss, rows, self._coded, directions, base_score)

    def code(self, other: Rows) -> Coded:
        """Return other rows as codes that this fit's trees can run on."""
        columns, team = other.columns, self._team
        if self._exact:
            return Coded(columns, value_book(columns, team), team)
        return Coded(columns, same_bins(self._coded.book, columns, team), team)

    def next_tree(self, round_: int) -> Array:
        """Grow a tree on the current scores, and add it to them."""
        params, columns = self._params, self._rows.columns
        rows = self._draw("rows", columns.n_rows, params.subsample, round_)
        features = self._draw("features", columns.n_features, params.colsample_bytree, round_)
        set_gradients(self._gradients, self._loss, self._rows.y, self._raw)
        tree = self._grower.grow(rows, features)
        if self._renewal is not None:
            self._renewal.renew(tree, self._raw, rows, params.learning_rate)
        if not np.isfinite(tree["value"]).all():
            raise ValueError(
                f"a leaf value overflowed in round {round_}: scale down the labels, lower "
                "learning_rate or raise reg_lambda"
            )
        self._coded.add_tree(tree, self._raw)
        return tree

    def _draw(self, what: str, count: int, share: float, round_: int) -> Array | None:
        key = (what, self._params.random_state, round_)
        return None if share == 1 else sample(count, share, key)
