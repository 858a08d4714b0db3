"""Searching only the features that have lately had gain. docs/method.md explains it."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from monoboost._core.loss.losses import log
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._params import Params
from monoboost._typing import Array

MIN_FEATURES = 16  # in the table. With fewer, or with fewer rows, there is little to save
MIN_ROWS = 4000
PERIOD = 10  # rounds from one search of every feature to the next

CUTS = 50  # about how many of a feature's thresholds are independent chances to fit noise
CHANCE_SHARE = 1e-6  # of a score that may be chance. It ranks the features that have no other
CHANCE_GAIN = 10.0  # a round with no more real score than this counts for half
DECAY = 0.9  # of a feature's merit in each round

COVERAGE = 0.99  # the share of all merit that the list holds
MIN_LISTED = 8
MAX_SHARE = 0.6  # of the features. A longer list is not worth a copy of their bins
MAX_MISSED = 0.2  # the share of a full search's real score that may lie off the list
PROBES = 64  # features off the list that are tested together, for a weak slope
PROBE_ERRORS = 3  # standard errors by which their mean squared slope may exceed that of noise

# From some features to the gradients' slope along each, in standard errors.
Slopes: TypeAlias = Callable[[list[int]], list[float]]


def suits_shortlist(params: Params, n_features: int, n_rows: int) -> bool:
    """Tell whether a fit keeps a shortlist. Whole weights count as rows."""
    is_exhaustive = params.refit == 0 or params.tree_method == "exact"
    draws_within_trees = params.colsample_bylevel < 1 or params.colsample_bynode < 1
    is_large = n_features >= MIN_FEATURES and n_rows >= MIN_ROWS
    return is_large and not is_exhaustive and not draws_within_trees


class NewTrees(NamedTuple):
    """One round's trees, each with the variance of one observation's gradient."""

    trees: list[PackedTree]
    variances: list[float]


class Shortlist:
    """Chooses the features that each round searches.

    Attributes
    ----------
    features
        Those of the next round, in order, or None for all.
    """

    def __init__(self, n_features: int) -> None:
        self.features: tuple[int, ...] | None = None
        self._merit = np.zeros(n_features)
        self._is_listed = np.zeros(n_features, bool)
        self._round = 0
        self._next_choice = 1  # the round before which a list is made
        self._unread = list[NewTrees]()
        # On pure noise, the best of n splits scores about 2 ln(n) times the noise's variance.
        self._chance_score = 2 * log(n_features * CUTS)

    def follow(self, new_trees: NewTrees, slopes: Slopes) -> None:
        """Take a round's new trees, and choose the features of the next."""
        self._unread.append(new_trees)
        self._round += 1
        if self._round % PERIOD == 0:
            self.features = None
            self._next_choice = self._round + 1
        elif self._round == self._next_choice:
            self._choose(slopes)

    def _choose(self, slopes: Slopes) -> None:
        """Make a new list after a round that has searched every feature, and use it if it is safe.

        Otherwise the rest of the period searches every feature.
        """
        for new_trees in self._unread:
            shares = self._score_shares(new_trees)
            self._merit = DECAY * self._merit + shares
        self._unread = []
        missed = math.fsum(shares[~self._is_listed].tolist())
        listed = self._best_features()
        self._is_listed[:] = False
        self._is_listed[listed] = True
        if not 0 < len(listed) <= MAX_SHARE * len(self._merit):
            return
        if missed > MAX_MISSED:  # full searches are still finding new features, so make another
            self._next_choice += 1
        elif not self._has_weak_signal(slopes):
            self.features = tuple(sorted(listed.tolist()))

    def _score_shares(self, new_trees: NewTrees) -> Array:
        """Return each feature's share of a round's scores, without what chance would give.

        They are shares, since gains fall by orders of magnitude as a fit goes on.
        """
        scores = np.zeros(len(self._merit))
        total = CHANCE_GAIN
        for tree, variance in zip(*new_trees, strict=True):
            if 0 < variance < math.inf:
                total += tree.add_real_scores(variance, self._chance_score, CHANCE_SHARE, scores)
        return scores / total

    def _best_features(self) -> Array:
        used = np.flatnonzero(self._merit)
        ranked = used[np.argsort(-self._merit[used], kind="stable")]
        merit_up_to = np.cumsum(self._merit[ranked])
        count = merit_up_to.searchsorted(COVERAGE * merit_up_to.max(initial=0)) + 1
        return ranked[: max(count, MIN_LISTED)]

    def _has_weak_signal(self, slopes: Slopes) -> bool:
        """Tell whether the features off the list slope more than noise would, taken together.

        Hundreds of them may each be too weak for any split to stand out, and still add up to much.
        On noise, the sum of k squared slopes is chi-squared: its mean is k, and its variance 2 k.
        """
        unlisted = np.flatnonzero(~self._is_listed)
        step = math.ceil(len(unlisted) / PROBES)
        probes = unlisted[self._round // PERIOD % step :: step].tolist()
        squares = math.fsum(slope * slope for slope in slopes(probes))
        return squares > len(probes) + PROBE_ERRORS * math.sqrt(2 * len(probes))
