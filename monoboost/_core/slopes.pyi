from monoboost._core.coded import Coded
from monoboost._core.gradients import Gradients

def rise_along(coded: Coded, gradients: Gradients, feature: int) -> float: ...
