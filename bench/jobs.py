"""Tables for the losses beyond squared error and logistic, and how a prediction is judged."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

import monoboost as mb
from tasks import synthetic

ALPHAS = (0.1, 0.5, 0.9)
HPC_CLASSES = ["VF", "F", "M", "L"]


@dataclass(frozen=True)
class Job:
    """One fit. With an exposure, y is the total; a query's rows are together."""

    name: str
    loss: mb.Loss
    X: pd.DataFrame | np.ndarray
    y: np.ndarray
    monotone: list[int]
    exposure: np.ndarray | None = None
    query: np.ndarray | None = None

    def part(self, rows: np.ndarray) -> "Job":
        vectors = {name: getattr(self, name) for name in ("X", "y", "exposure", "query")}
        return replace(self, **{k: own[rows] for k, own in vectors.items() if own is not None})

    def free(self) -> "Job":
        return replace(self, name=f"{self.name}, free", monotone=[0] * len(self.monotone))

    def rates(self) -> np.ndarray:
        return self.y if self.exposure is None else self.y / self.exposure

    def error(self, predictions: np.ndarray) -> float:
        """Return scikit-learn's measure of these rates, quantiles, probabilities or scores."""
        loss, predictions = self.loss, np.asarray(predictions, np.float64)
        if hasattr(loss, "power"):
            return metrics.mean_tweedie_deviance(
                self.rates(), predictions, sample_weight=self.exposure, power=loss.power
            )
        if hasattr(loss, "alpha"):
            pairs = zip(np.atleast_1d(loss.alpha), np.atleast_2d(predictions.T), strict=True)
            return np.mean([metrics.mean_pinball_loss(self.y, p, alpha=a) for a, p in pairs])
        if self.query is None:
            return -np.log(predictions[np.arange(len(self.y)), self.y.astype(int)]).mean()
        queries = np.split(np.arange(len(self.y)), np.flatnonzero(np.diff(self.query)) + 1)
        found = [
            metrics.ndcg_score([2 ** self.y[rows] - 1], [predictions[rows]], k=5)
            for rows in queries
            if self.y[rows].any()
        ]
        return -np.mean(found)


def real_job(name: str, folder: Path, loss: mb.Loss, target: str | None = None) -> Job:
    """Read a table that `folder/manifest.json` describes, with text as categories."""
    about = json.loads((folder / "manifest.json").read_text())[name]
    table = pd.read_parquet(folder / about["file"])
    y = table[target or about["target"]]
    if name == "hpc_jobs":
        y = y.map(HPC_CLASSES.index)
    y = y.to_numpy(np.float64)
    units = about.get("exposure") or about.get("weight")
    exposure = None if units is None else table[units].to_numpy(np.float64)
    y = y * exposure if "weight" in about else y - y.min() if about["task"] == "multiclass" else y
    query = table[about["group"]].to_numpy() if "group" in about else None
    roles = [about.get(role) for role in ("target", "exposure", "weight", "group", "split")]
    table = table.drop(columns=[*about["exclude"], *roles], errors="ignore")
    for column in table.select_dtypes(exclude="number").columns.union(about["categorical"]):
        labels = table[column].astype("category")
        ordered = column in about["ordered_categorical"]
        table[column] = labels.cat.codes if ordered else labels.cat.as_unordered()
    directions = {} if isinstance(loss, mb.Softmax) else about["monotone"]
    monotone = [directions.get(column, 0) for column in table.columns]
    return Job(f"{name}, {loss.name}", loss, table, y, monotone, exposure, query)


def real_jobs(folder: Path) -> Iterator[Job]:
    yield real_job("bemtpl97", folder, mb.Poisson())
    yield real_job("bemtpl97", folder, mb.Tweedie(1.5), "amount")
    yield real_job("datacar", folder, mb.Poisson())
    yield real_job("datacar", folder, mb.Tweedie(1.5), "claimcst0")
    yield real_job("bemtpl97_severity", folder, mb.Gamma())
    for loss in (mb.Quantile(ALPHAS), mb.AbsoluteError()):
        job = real_job("diamonds", folder, loss)
        yield from (job, job.free())
    for name in ("wine_quality", "hpc_jobs"):
        yield real_job(name, folder, mb.Softmax())
        yield real_job(name, folder, mb.Ordinal())
    yield real_job("mq2008", folder, mb.Ranking())


def synthetic_jobs(rows: int, features: int) -> Iterator[Job]:
    """Draw labels for each loss from the speed benchmark's signal."""
    task, rng = synthetic("", rows, features, "squared_error", 6), np.random.default_rng(1)
    mean, exposure = np.exp(0.3 * task.y - 1), rng.uniform(0.1, 1, rows)
    grades = np.digitize(task.y, np.quantile(task.y, [0.4, 0.7, 0.85, 0.95])) * 1.0

    def job(loss: mb.Loss, y: np.ndarray, **more: np.ndarray) -> Job:
        name = f"{rows // 1000}k x {features}, {loss.name}"
        return Job(name, loss, task.X, y, task.monotone, **more)

    yield job(mb.Poisson(), rng.poisson(mean * exposure) * 1.0, exposure=exposure)
    yield job(mb.Gamma(), rng.gamma(2, mean / 2))
    yield job(mb.Tweedie(1.5), rng.gamma(rng.poisson(mean), 100))
    for loss in (mb.Quantile(ALPHAS), mb.AbsoluteError()):
        yield from (job(loss, task.y), job(loss, task.y).free())
    yield job(mb.Softmax(), grades).free()
    yield job(mb.Ordinal(), grades)
    yield job(mb.Ranking(), grades, query=np.arange(rows) // 50)


def splits(job: Job, seeds: range) -> Iterator[tuple[Job, Job, Job]]:
    """Cut 60/20/20 at random: whole queries, or equal shares of each class."""
    for seed in seeds:
        units = np.arange(len(job.y)) if job.query is None else job.query
        found, unit_of = np.unique(units, return_inverse=True)
        order = np.random.default_rng(seed).permutation(len(found))
        if isinstance(job.loss, mb.Softmax | mb.Ordinal):
            order = order[np.argsort(job.y[order], kind="stable")]
        fifth = (np.argsort(order) % 5)[unit_of]
        yield job.part(fifth < 3), job.part(fifth == 3), job.part(fifth == 4)
