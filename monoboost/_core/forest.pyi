from typing import Any

from typing_extensions import disjoint_base

from monoboost._core.columns import Columns
from monoboost._data.arrays import Array
from monoboost._data.schema import Schema
from monoboost._model.stored import StoredTrees

@disjoint_base
class Forest:
    row_cost: float
    def __init__(
        self, stored: StoredTrees, schema: Schema, base_score: float | tuple[float, ...]
    ) -> None: ...
    def raw_scores(self, columns: Columns, threads: int) -> Array: ...
    def scores_and_doubt(self, columns: Columns, threads: int) -> tuple[Array, bool]: ...
    def raw_score(self, row: object) -> Any: ...
