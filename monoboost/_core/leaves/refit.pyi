from typing_extensions import disjoint_base

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.leaves.options import RefitOptions
from monoboost._core.loss.gradients import Gradients
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._typing import Array

@disjoint_base
class Refitter:
    ridge: float
    release: float
    unit: float
    max_value: float
    max_step: float
    damping: float
    def __init__(
        self, binned: BinnedMatrix, gradients: Gradients, directions: Array, options: RefitOptions
    ) -> None: ...
    def temper(self, tree: PackedTree, chance: float) -> None: ...
    def revise(
        self, trees: list[PackedTree], originals: list[PackedTree], steps: list[Array] | None
    ) -> list[PackedTree]: ...
