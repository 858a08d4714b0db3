from typing import NamedTuple

from typing_extensions import disjoint_base

from monoboost._typing import Array

class BinSpec(NamedTuple):
    feature: int
    edges: Array
    missing: bool = True
    by_value: bool = False
    n_levels: int = 0
    special: tuple[float, ...] = ()

@disjoint_base
class BinMapper:
    bin_specs: list[BinSpec]
    def __init__(self, bin_specs: list[BinSpec]) -> None: ...
