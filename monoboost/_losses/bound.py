"""A loss bound to the rows of one fit: the derivatives that its trees grow on."""

import copy
import math
from typing import TYPE_CHECKING, Self

import numpy as np

from monoboost._core.loss.gradients import Gradients
from monoboost._core.loss.losses import LossKernel
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.targets.targets import Targets
from monoboost._losses.results import checked_derivatives
from monoboost._typing import Array

if TYPE_CHECKING:  # it imports this module
    from monoboost._losses.protocol import Loss

MAX_LOG_ODDS_STEP = 2.0


class BoundLoss:
    """A loss at work on one fit's rows. Scores have a row for each output.

    Attributes
    ----------
    loss
        The loss as fitted so far.
    damping
        The outputs share one error, so each takes 1 / damping of its step in a refit.
    observed_share
        Adding this share of a gradient to its hessian takes out what the size of the label put in.
        That is what `min_child_weight` then counts as well.
    """

    damping = 1.0
    observed_share = 0.0

    def __init__(self, loss: "Loss", targets: Targets, pool: ThreadPool) -> None:
        self.loss = loss
        self._targets = targets
        self._pool = pool
        self._inputs = np.empty((0, 0))  # what the kernels take beside the labels
        self._kernels = self._make_kernels()

    def _make_kernels(self) -> list[LossKernel]:
        """Return a kernel for each output, or none if the derivatives come as arrays."""
        return self.loss._kernels()

    @property
    def max_step(self) -> float:
        """The greatest Newton step of a leaf, in a fit that refits.

        In log-odds, the hessian of a confident score is near 0, so a step from there could be of
        any size.
        """
        return math.inf if self.loss._task == "regression" else MAX_LOG_ODDS_STEP

    def on(self, targets: Targets) -> Self:
        """Return the loss as fitted so far, on other rows. Its derivatives keep their unit."""
        other = copy.copy(self)
        other._targets = targets
        other._inputs = np.empty((0, 0))
        return other

    def refresh(self, raw: Array) -> None:
        """Take note of new scores."""
        self._inputs = raw

    def derivatives(self, output: int) -> tuple[Array, Array]:
        """Return one output's gradients and hessians, with any exposure but without weights."""
        targets = self._targets
        inputs = self._inputs[output]
        if self._kernels:
            grad, hess = self._kernels[output].derivatives(targets.y, inputs)
        else:
            grad, hess = self._custom_derivatives(inputs)
        return targets.exposed(grad), targets.exposed(hess)

    def _custom_derivatives(self, raw: Array) -> tuple[Array, Array]:
        """Return the derivatives from the user's `grad_hess`."""
        return checked_derivatives(self.loss, self._targets.y, raw)

    def load(self, gradients: Gradients, output: int) -> None:
        """Give `gradients` one output's derivatives."""
        if self._kernels:
            kernel = self._kernels[output]
            targets = self._targets
            gradients.set_from_loss(kernel, targets.y, self._inputs[output], targets.exposure)
        else:
            grad, hess = self.derivatives(output)
            gradients.set_from_arrays(grad, None if (hess == 1).all() else hess)

    def end_round(self, raw: Array, gradients: Gradients, rate: float) -> None:
        """Fit the loss's own parameters to the scores. It may spoil `gradients`."""
