from typing import final

from monoboost._core.coded import Coded
from monoboost._core.finder import SplitFinder
from monoboost._data.arrays import Array

@final
class HistogramFinder(SplitFinder):
    def __init__(self, coded: Coded, directions: Array, max_depth: int) -> None: ...
