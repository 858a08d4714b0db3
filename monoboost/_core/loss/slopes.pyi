from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.loss.gradients import Gradients

def rise_along(binned: BinnedMatrix, gradients: Gradients, feature: int) -> float: ...
