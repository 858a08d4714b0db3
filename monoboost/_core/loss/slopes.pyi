from monoboost._core.binning.binned_matrix import Coded
from monoboost._core.loss.gradients import Gradients

def rise_along(coded: Coded, gradients: Gradients, feature: int) -> float: ...
