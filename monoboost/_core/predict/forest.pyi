from collections.abc import Collection, Mapping
from typing import Any, Protocol, type_check_only

from typing_extensions import disjoint_base

from monoboost._core.binning.bin_mapper import BinSpec
from monoboost._core.binning.columns import Columns
from monoboost._core.tree.stored import StoredTrees
from monoboost._typing import Array

@type_check_only
class _Schema(Protocol):
    @property
    def n_features(self) -> int: ...
    @property
    def names(self) -> tuple[str, ...] | None: ...
    @property
    def roundings(self) -> Mapping[int, Collection[float]]: ...
    def bin_specs(self, features: list[int], /) -> list[BinSpec]: ...

@disjoint_base
class Forest:
    row_cost: float
    def __init__(
        self, stored: StoredTrees, schema: _Schema, base_score: float | tuple[float, ...]
    ) -> None: ...
    def raw_scores(self, columns: Columns, threads: int) -> Array: ...
    def scores_and_doubt(self, columns: Columns, threads: int) -> tuple[Array, bool]: ...
    def raw_score(self, row: object) -> Any: ...
