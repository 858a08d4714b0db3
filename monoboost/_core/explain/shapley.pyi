from typing_extensions import disjoint_base

from monoboost._core.binning.columns import Columns
from monoboost._core.predict.forest import Forest
from monoboost._typing import Array

@disjoint_base
class Explainer:
    widest: int
    means: Array
    def __init__(self, forest: Forest) -> None: ...
    def by_cover(self, columns: Columns, threads: int) -> Array: ...
