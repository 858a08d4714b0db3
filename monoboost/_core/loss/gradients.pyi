from typing_extensions import disjoint_base

from monoboost._core.loss.losses import LossKernel
from monoboost._core.numeric.statistics import RowWeights
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._typing import Array

@disjoint_base
class Gradients:
    finds_noise: bool
    noise: float
    claim_share: float
    @property
    def hessian(self) -> float: ...
    def __init__(
        self, n_rows: int, weights: RowWeights, may_pack: bool, pool: ThreadPool
    ) -> None: ...
    def set_from_loss(
        self, loss: LossKernel, y: Array, raw: Array, exposure: Array | None = None
    ) -> None: ...
    def by_group(self, groups: Array, count: int) -> Array: ...
    def set_from_arrays(self, grad: Array, hess: Array | None) -> None: ...
