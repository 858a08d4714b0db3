from typing_extensions import disjoint_base

from monoboost._core.loss.gradients import Gradients
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._typing import Array

GRADE_SQUARES: Array

@disjoint_base
class Importance:
    def __init__(self, n_rows: int, pool: ThreadPool) -> None: ...
    def add(self, gradients: Gradients, is_first: bool, mean_weight: float) -> None: ...
    def grade_counts(self) -> Array: ...
    def draw(self, tickets: Array, turn: int, limits: Array) -> tuple[Array, Array]: ...
