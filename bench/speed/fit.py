"""Time monoboost beside XGBoost, LightGBM, scikit-learn and CatBoost, in one run.

python bench/speed.py --data DIR --chart docs/speed.svg
"""

import argparse
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import memory
import tasks
from chart import draw_fit_times
from libraries import FITS, OURS, Predict, monoboost_model
from timing import fastest, machine, print_table

PEERS = [name for name in FITS if name != OURS]


@dataclass
class Result:
    seconds: float
    loss: float
    predict: Predict


def time_fits(task: tasks.Task, threads: int, budget: float) -> dict[str, Result]:
    """Return each library's fastest fit among its settings."""
    settings = [(library, fit) for library in FITS for fit in FITS[library]]
    timed = fastest([partial(fit, task, threads) for _, fit in settings], budget)
    best: dict[str, Result] = {}
    for (library, _), (seconds, predict) in zip(settings, timed, strict=True):
        if predict and (library not in best or seconds < best[library].seconds):
            best[library] = Result(seconds, task.loss_of(predict(task.X)), predict)
    return best


def report_fits(threads: int, results: dict[str, dict[str, Result]]) -> None:
    rows, ratios = [], []
    for name, own in results.items():
        ours = own[OURS].seconds
        ratios.append(min(own[peer].seconds for peer in PEERS if peer in own) / ours)
        behind = [f"{own[peer].seconds / ours:.1f}x" if peer in own else "-" for peer in PEERS]
        rows.append([name, f"{ours:.3f} s", *behind, f"**{ratios[-1]:.2f}x**"])
    mean = math.exp(np.mean(np.log(ratios)))
    rows.append(["Geometric mean", "", *[""] * len(PEERS), f"**{mean:.2f}x**"])
    print_table(f"Fit, {threads} thread(s)", ["Table", OURS, *PEERS, "Fastest peer"], rows)


def report_losses(results: dict[str, dict[str, Result]]) -> None:
    rows = []
    for name, own in results.items():
        reference = own["XGBoost"].loss
        others = [
            f"{own[lib].loss / reference - 1:+.2%}" if lib in own else "-"
            for lib in FITS
            if lib != "XGBoost"
        ]
        rows.append([name, f"{reference:.4f}", *others])
    header = ["Table", "XGBoost", *(library for library in FITS if library != "XGBoost")]
    print_table("Training loss, and the others' against it", header, rows)


def time_predictions(task: tasks.Task, own: dict[str, Result], budget: float) -> list[str]:
    libraries = [OURS, "XGBoost", "LightGBM", "CatBoost"]
    batch = [s for s, _ in fastest([partial(own[n].predict, task.X) for n in libraries], budget)]
    model, rows = monoboost_model(task, 2), np.ascontiguousarray(task.X[:1000])
    lightgbm = partial(own["LightGBM"].predict, num_threads=1)
    one, theirs = (
        seconds / len(rows)
        for seconds, _ in fastest(
            [
                lambda: [model.predict_one(row) for row in rows],
                lambda: [lightgbm(row) for row in rows[:, None]],
            ],
            budget,
        )
    )
    behind = [f"{seconds / batch[0]:.1f}x" for seconds in batch[1:]]
    ours = f"{batch[0] / len(task.X) * 1e9:.0f} ns"
    return [task.name, ours, *behind, f"{one * 1e6:.2f} µs", f"{theirs / one:.0f}x"]


def memory_and_scaling(task: tasks.Task, threads: int, budget: float) -> list[str]:
    peaks = (f"{memory.peak(task, FITS[n][0], threads):.0f} MB" for n in (OURS, "XGBoost"))
    (one, _), (all_, _) = fastest([partial(monoboost_model, task, n) for n in (1, threads)], budget)
    return [task.name, *peaks, f"{one / all_:.2f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of real tables, with manifest.json")
    parser.add_argument("--only", nargs="+", help="table names, or shapes such as 50000x12x4")
    parser.add_argument("--stress", action="store_true", help="the unusual shapes and options")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--budget", type=float, default=2, help="seconds of repeats for a timing")
    parser.add_argument("--chart", type=Path, help="where to draw the fit times")
    args = parser.parse_args()
    usual = [*tasks.SHAPES, *(tasks.TABLES if args.data else ())]
    names = args.only or (list(tasks.STRESS) if args.stress else usual)
    print(machine())

    fits, threads, predictions, peaks = {}, args.threads, [], []
    for name in names:
        task = tasks.load(name, args.data)
        fits[name] = time_fits(task, threads, args.budget)
        predictions.append(time_predictions(task, fits[name], args.budget / 4))
        if not args.stress:
            peaks.append(memory_and_scaling(task, threads, args.budget / 4))

    report_fits(threads, fits)
    report_losses(fits)
    header = ["Table", "A row of a batch", "XGBoost", "LightGBM", "CatBoost"]
    print_table(
        f"Prediction, {threads} thread(s)", [*header, "predict_one", "LightGBM"], predictions
    )
    if peaks:
        header = ["Table", OURS, "XGBoost", f"{threads} threads against 1"]
        print_table("Peak memory beyond the input, and scaling", header, peaks)
    if args.chart:
        times = {n: {lib: r.seconds for lib, r in own.items()} for n, own in fits.items()}
        draw_fit_times(times, threads, args.chart)


if __name__ == "__main__":
    main()
