"""The trees of a fit in progress."""

from typing import NamedTuple

from monoboost._core.tree.packed_tree import PackedTree

SETTLED = 2.0**-60  # less than this share of an earlier value is dropped


class TreeHistory(NamedTuple):
    """One tree's values.

    Attributes
    ----------
    latest
        As training sees it.
    earlier
        As the model had it when it was last refitted.
    since
        The round of that refit.
    """

    latest: PackedTree
    earlier: PackedTree
    since: int


class Ensemble:
    """Training works on each tree's latest values, and the model is their moving average.

    A refit leaves gaps for later rounds to fill, so the latest values wobble. The model moves only
    the share `averaging_rate` of the way to them in each round, so its validation metric is smooth
    enough to stop on. A weighted mean of values in order is in order, even after rounding.
    """

    def __init__(self, averaging_rate: float) -> None:
        self.averaging_rate = averaging_rate
        self.entries: list[TreeHistory] = []
        # (1 - averaging_rate)^k, by multiplication, since pow differs between CPUs.
        self._kept = [1.0]

    def append(self, tree: PackedTree) -> None:
        """Start a round with its new tree, which joins the model in full."""
        self.entries.append(TreeHistory(tree, tree, 0))
        if self._kept[-1] > SETTLED:
            self._kept.append(self._kept[-1] * (1 - self.averaging_rate))

    def revise(self, position: int, tree: PackedTree) -> PackedTree:
        """Replace a tree's latest values. Return a tree of how far they moved."""
        entry = self.entries[position]
        since = len(self.entries) - 1
        self.entries[position] = TreeHistory(tree, self._followed(entry, since), since)
        return tree.combined(1, entry.latest, -1)

    def model(self, entries: list[TreeHistory]) -> list[PackedTree]:
        """Return the model's trees, as of the round after which these were the entries."""
        return [self._followed(entry, len(entries)) for entry in entries]

    def _followed(self, entry: TreeHistory, count: int) -> PackedTree:
        """Return the moving average of a tree's values, once the fit has `count` trees."""
        rounds = count - entry.since
        if entry.earlier is entry.latest or rounds >= len(self._kept):
            return entry.latest
        kept = self._kept[rounds]
        return entry.latest.combined(1 - kept, entry.earlier, kept)
