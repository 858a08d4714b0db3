from typing import NamedTuple

from typing_extensions import disjoint_base

from monoboost._typing import Array

class Scale(NamedTuple):
    feature: int
    edges: Array
    missing: bool = True
    by_value: bool = False
    n_levels: int = 0
    special: tuple[float, ...] = ()

@disjoint_base
class Codebook:
    scales: list[Scale]
    def __init__(self, scales: list[Scale]) -> None: ...
