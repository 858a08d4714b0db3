import numpy as np
from typing_extensions import disjoint_base

from monoboost._core.finder import SplitFinder
from monoboost._core.gradients import Gradients
from monoboost._data.arrays import Array
from monoboost._params import Params

NODE: np.dtype[np.void]

@disjoint_base
class Grower:
    def __init__(self, finder: SplitFinder, gradients: Gradients, params: Params) -> None: ...
    def grow(self, rows: Array | None, features: Array | None) -> Array: ...
