from typing import Any

from typing_extensions import disjoint_base

from monoboost._core.codebook import Scale
from monoboost._core.columns import Columns
from monoboost._data.arrays import Array
from monoboost._model.stored import StoredTrees

@disjoint_base
class Forest:
    row_cost: float
    def __init__(
        self, stored: StoredTrees, scales: list[Scale], base_score: float | tuple[float, ...]
    ) -> None: ...
    def raw_scores(self, columns: Columns, threads: int) -> Array: ...
    def raw_score(self, row: object) -> Any: ...
