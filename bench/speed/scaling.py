"""Time fitting and prediction on more and more threads, beside the peers at their best count.

python bench/scaling.py --threads 1 2 4 8 16
"""

import argparse
from functools import partial

import tasks
from libraries import FITS, monoboost_model
from timing import fastest, machine, print_table

SHAPES = [*list(tasks.SHAPES)[1:], "5M x 12, 30 trees"]
PEERS = ["XGBoost", "LightGBM", "LightGBM quantised", "scikit-learn"]


def speedups(seconds: list[float]) -> list[str]:
    return [f"{1e3 * seconds[0]:.1f} ms", *(f"{seconds[0] / own:.1f}x" for own in seconds[1:])]


def time_shape(name: str, counts: list[int], budget: float) -> tuple[list[str], list[str]]:
    """Return a row of each table. A peer may take the greatest count, or half of it."""
    task, most = tasks.load(name, None), counts[-1]
    ours = [partial(monoboost_model, task, threads) for threads in counts]
    settings = [(peer, fit, n) for peer in PEERS for fit in FITS[peer] for n in (most // 2, most)]
    timed = fastest([*ours, *(partial(fit, task, n) for _, fit, n in settings)], budget)
    seconds, model = [own for own, _ in timed[: len(counts)]], timed[0][1]
    theirs = {peer: [] for peer in PEERS}
    for (peer, _, _), result in zip(settings, timed[len(counts) :], strict=True):
        theirs[peer] += [result] if result[1] else []
    leads = [f"{min(s for s, _ in own) / seconds[-1]:.1f}x" for own in theirs.values()]
    fit = [name, *speedups(seconds), *leads]

    calls = [partial(model.predict, task.X, n_jobs=threads) for threads in counts]
    calls += [partial(predict, task.X) for _, predict in theirs["XGBoost"]]
    seconds = [own for own, _ in fastest(calls, budget / 4)]
    lead = min(seconds[len(counts) :]) / seconds[len(counts) - 1]
    return fit, [name, *speedups(seconds[: len(counts)]), f"{lead:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=SHAPES, help="synthetic shapes")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2, 4, 8, 16])
    parser.add_argument("--budget", type=float, default=1, help="seconds of repeats for a timing")
    args = parser.parse_args()
    print(machine(("xgboost", "lightgbm", "sklearn")))
    rows = [time_shape(name, args.threads, args.budget) for name in args.only]
    header = ["Table", *(f"{count} thread(s)" for count in args.threads)]
    print_table("Fit", [*header, *PEERS], [fit for fit, _ in rows])
    print_table("Prediction", [*header, "XGBoost"], [predict for _, predict in rows])


if __name__ == "__main__":
    main()
