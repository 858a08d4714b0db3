from typing_extensions import disjoint_base

from monoboost._core.coded import Coded
from monoboost._core.gradients import Gradients
from monoboost._data.arrays import Array
from monoboost._params import Params

@disjoint_base
class Refitter:
    ridge: float
    release: float
    unit: float
    def __init__(
        self, coded: Coded, gradients: Gradients, directions: Array, params: Params
    ) -> None: ...
    def temper(self, tree: Array, chance: float) -> None: ...
    def revise(self, trees: list[Array], firsts: list[Array]) -> list[Array]: ...

def combine(one: Array, factor: float, other: Array, other_factor: float) -> Array: ...
