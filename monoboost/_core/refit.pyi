from typing_extensions import disjoint_base

from monoboost._core.coded import Coded
from monoboost._core.gradients import Gradients
from monoboost._core.tree import PackedTree
from monoboost._data.arrays import Array
from monoboost._params import Params

@disjoint_base
class Refitter:
    ridge: float
    release: float
    unit: float
    most_value: float
    most_step: float
    overlap: float
    def __init__(
        self, coded: Coded, gradients: Gradients, directions: Array, params: Params
    ) -> None: ...
    def temper(self, tree: PackedTree, chance: float) -> None: ...
    def revise(
        self, trees: list[PackedTree], firsts: list[PackedTree], steps: list[Array] | None
    ) -> list[PackedTree]: ...
