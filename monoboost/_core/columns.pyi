from collections.abc import Iterator
from typing import Any

from typing_extensions import disjoint_base

from monoboost._data.arrays import Array

@disjoint_base
class Columns:
    sparse: bool
    n_stored: int
    n_rows: int
    n_features: int
    def __init__(self, arrays: list[Any], rows: Array | None = None) -> None: ...
    def take(self, rows: Array) -> Columns: ...
    def stored(self, feature: int) -> tuple[Array, Array]: ...
    def is_single(self, feature: int) -> bool: ...
    def copy_to(self, first: int, out: Array) -> None: ...
    def wide_integers(self) -> Iterator[tuple[int, Array]]: ...

__pyx_capi__: dict[str, object]
