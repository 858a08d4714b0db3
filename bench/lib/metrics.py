"""How predictions are judged, in the same way for every library."""

import numpy as np
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance, ndcg_score

from lib.task import Task

MIN_LIKELIHOOD = 1e-15  # keeps the log loss finite where a float32 probability is 0 or 1


def error(task: Task, predictions: np.ndarray) -> float:
    """Return the error of predictions for the task's rows. Lower is better under every loss.

    It is the RMSE, the log loss, the deviance, the pinball loss, or minus NDCG@5.
    """
    predictions = np.asarray(predictions, np.float64)
    return float(METRICS[task.loss.name](task, predictions))


def _rmse(task: Task, predictions: np.ndarray) -> float:
    return np.sqrt(np.mean((predictions - task.y) ** 2))


def _binary_log_loss(task: Task, probabilities: np.ndarray) -> float:
    likelihood = np.where(task.y == 1, probabilities, 1 - probabilities)
    return -np.mean(np.log(np.maximum(likelihood, MIN_LIKELIHOOD)))


def _multiclass_log_loss(task: Task, probabilities: np.ndarray) -> float:
    likelihood = probabilities[np.arange(len(task.y)), task.y.astype(int)]
    return -np.mean(np.log(likelihood))


def _deviance(task: Task, rates: np.ndarray) -> float:
    power = task.loss.power
    return mean_tweedie_deviance(task.rates, rates, sample_weight=task.exposure, power=power)


def _pinball_loss(task: Task, quantiles: np.ndarray) -> float:
    alphas = np.atleast_1d(task.loss.alpha)
    columns = np.atleast_2d(quantiles.T)
    losses = [
        mean_pinball_loss(task.y, column, alpha=alpha)
        for alpha, column in zip(alphas, columns, strict=True)
    ]
    return np.mean(losses)


def _minus_ndcg(task: Task, scores: np.ndarray) -> float:
    query_starts = np.flatnonzero(np.diff(task.query)) + 1
    ndcgs = []
    for rows in np.split(np.arange(len(task.y)), query_starts):
        gains = 2 ** task.y[rows] - 1
        if gains.any():  # a query with nothing relevant has no best order
            ndcgs.append(ndcg_score([gains], [scores[rows]], k=5))
    return -np.mean(ndcgs)


METRICS = {
    "squared_error": _rmse,
    "logistic": _binary_log_loss,
    "softmax": _multiclass_log_loss,
    "ordinal": _multiclass_log_loss,
    "poisson": _deviance,
    "gamma": _deviance,
    "tweedie": _deviance,
    "absolute_error": _pinball_loss,
    "quantile": _pinball_loss,
    "ranking": _minus_ndcg,
}
