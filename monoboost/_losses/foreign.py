"""The loss of an imported model whose objective monoboost does not have."""

from typing import Any, NoReturn

from monoboost._checks import whole_number
from monoboost._losses.protocol import Loss


class Foreign(Loss):
    """Predictions are the raw scores. There is nothing to train or to measure with."""

    name = "foreign"
    _built_in_metric = None

    def __init__(self, objective: str, outputs: int | None = None) -> None:
        self.objective = str(objective)
        self.outputs = None if outputs is None else whole_number("outputs", outputs, 1)

    def _refuse(self, *args: Any, **named: Any) -> NoReturn:
        raise ValueError(
            f"monoboost predicts with the objective {self.objective!r}, but lacks its loss"
        )

    init_score = grad_hess = metric = _refuse

    def _n_outputs(self, n_classes: int) -> int | None:
        return self.outputs

    def loss_params(self) -> dict[str, Any]:
        return {"objective": self.objective, "outputs": self.outputs}

    def __repr__(self) -> str:
        return f"Foreign({self.objective!r})"
