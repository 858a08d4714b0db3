from typing import Protocol, type_check_only

from typing_extensions import disjoint_base

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.loss.gradients import Gradients
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._typing import Array

@type_check_only
class _RefitParams(Protocol):
    @property
    def learning_rate(self) -> float: ...
    @property
    def reg_alpha(self) -> float: ...
    @property
    def reg_lambda(self) -> float: ...

@disjoint_base
class Refitter:
    ridge: float
    release: float
    unit: float
    max_value: float
    max_step: float
    damping: float
    def __init__(
        self, binned: BinnedMatrix, gradients: Gradients, directions: Array, params: _RefitParams
    ) -> None: ...
    def temper(self, tree: PackedTree, chance: float) -> None: ...
    def revise(
        self, trees: list[PackedTree], originals: list[PackedTree], steps: list[Array] | None
    ) -> list[PackedTree]: ...
