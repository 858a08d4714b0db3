"""Speed and accuracy under each loss, beside the peers that have it.

python bench/losses.py speed [--data DIR]
python bench/losses.py accuracy --data DIR
"""

import argparse
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

import monoboost as mb
from job_fits import (
    Fit,
    fit_catboost,
    fit_lightgbm,
    fit_monoboost,
    fit_sklearn,
    fit_xgboost,
    takes_part,
)
from jobs import Job, real_jobs, splits, synthetic_jobs
from timing import fastest, machine, print_table

# In the order of NAMES. Where a library has several settings, the best on each table counts.
QUICK: dict[str, list[Fit]] = {
    "XGBoost": [fit_xgboost],
    "LightGBM": [
        partial(fit_lightgbm, use_quantized_grad=quantised, **{f"force_{layout}_wise": True})
        for layout in ("row", "col")
        for quantised in (False, True)
    ],
    "scikit-learn": [fit_sklearn],
    "CatBoost": [fit_catboost],
}
ACCURATE: dict[str, list[Fit]] = {
    "XGBoost": [fit_xgboost],
    "LightGBM": [
        partial(fit_lightgbm, monotone_constraints_method="advanced", min_data_in_leaf=20, **more)
        for more in ({}, {"lambda_l2": 0, "min_sum_hessian_in_leaf": 1e-3, "num_leaves": 31})
    ],
}


def for_peers(job: Job) -> Job:
    return replace(job.free(), loss=mb.Softmax()) if isinstance(job.loss, mb.Ordinal) else job


def entrants(peers: dict[str, list[Fit]], job: Job) -> list[tuple[str, Fit]]:
    able = [name for k, name in enumerate(peers) if takes_part(k, for_peers(job))]
    return [(name, fit) for name in able for fit in peers[name]]


def speed_row(job: Job, threads: int) -> list[str]:
    peers = entrants(QUICK, job)
    calls = [partial(fit, for_peers(job), None, threads) for _, fit in peers]
    ours = partial(fit_monoboost, job, None, threads, refit=0, tree_method="hist")
    (seconds, predict), *results = fastest([ours, *calls], budget=1)
    times = dict.fromkeys(QUICK, math.inf)
    for (name, _), (own, _) in zip(peers, results, strict=True):
        times[name] = min(times[name], own)
    ratios = [f"{own / seconds:.1f}" if own < math.inf else "-" for own in times.values()]
    errors = [job.error(own(job.X)) for own in (predict, results[0][1])]
    return [job.name, f"{seconds:.3f}", *ratios, f"{(errors[0] - errors[1]) / abs(errors[1]):+.1%}"]


def accuracy_row(job: Job, threads: int, seeds: range) -> list[str]:
    peers, errors = entrants(ACCURATE, job), []
    for train, valid, test in splits(job, seeds):
        fits = [fit(for_peers(train), for_peers(valid), threads) for _, fit in peers]
        errors.append(
            [test.error(own(test.X)) for own in (fit_monoboost(train, valid, threads), *fits)]
        )
    ours, *others = np.mean(errors, axis=0)
    best = dict.fromkeys(ACCURATE, math.inf)
    for (name, _), error in zip(peers, others, strict=True):
        best[name] = min(best[name], error)
    cells = [f"{abs(own):.5g}" if own < math.inf else "-" for own in (ours, *best.values())]
    return [job.name, *cells, f"{(ours - min(others)) / abs(min(others)):+.2%}"]


def chosen(jobs: Iterable[Job], words: list[str]) -> list[Job]:
    return [job for job in jobs if not words or any(word in job.name for word in words)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "accuracy"])
    parser.add_argument("only", nargs="*", help="run only the jobs whose names hold one of these")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--splits", type=int, default=5)
    args = parser.parse_args()
    real = real_jobs(args.data) if args.data else ()
    print(machine())
    if args.measure == "speed":
        jobs = chosen(chain(synthetic_jobs(100_000, 20), real), args.only)
        header = ["Table and loss", "Seconds", *QUICK, "Training loss against XGBoost"]
        print_table("Fit", header, (speed_row(job, args.threads) for job in jobs))
    else:
        rows = (
            accuracy_row(job, args.threads, range(args.splits)) for job in chosen(real, args.only)
        )
        print_table("Test", ["Table and loss", "monoboost", *ACCURATE, "Against the better"], rows)


if __name__ == "__main__":
    main()
