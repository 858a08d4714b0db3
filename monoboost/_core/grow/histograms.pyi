from typing import final

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.grow.finder import SplitFinder
from monoboost._typing import Array

@final
class HistogramFinder(SplitFinder):
    def __init__(self, binned: BinnedMatrix, directions: Array, max_depth: int) -> None: ...
