"""Time fitting and prediction on more and more threads, beside the peers at their best count."""

import argparse
from collections import defaultdict
from functools import partial

from lib import cli, synthetic, tables
from lib.adapters import load_peers
from lib.adapters.monoboost_adapter import train
from lib.race import peer_entrants
from lib.task import Task
from lib.timing import Timing, best_seconds, best_timings

SHAPES = [*list(synthetic.SHAPES)[1:], "5M x 12, 30 trees"]
SKIPPED_PEERS = ["catboost"]
PEERS = load_peers(SKIPPED_PEERS)
PEER_COLUMNS = [column for peer in PEERS for column in peer.fast]


def time_fits(
    task: Task, counts: list[int], budget: float
) -> tuple[list[Timing], dict[str, list[Timing]]]:
    """Return our timing on each count of threads, and each peer's on the greatest and on half."""
    our_calls = [partial(train, task, threads) for threads in counts]
    peer_names = []
    peer_calls = []
    for name, fits in peer_entrants(PEERS, task).items():
        for fit in fits:
            for threads in (counts[-1] // 2, counts[-1]):
                peer_names.append(name)
                peer_calls.append(partial(fit, task, threads))

    timings = best_timings(our_calls + peer_calls, budget)
    theirs = defaultdict(list)
    for name, timing in zip(peer_names, timings[len(counts) :], strict=True):
        if timing.result is not None:
            theirs[name].append(timing)
    return timings[: len(counts)], theirs


def speedups(seconds: list[float]) -> list[str]:
    """Return the first time, and how many times as fast each of the others is."""
    first, *others = seconds
    return [f"{1e3 * first:.1f} ms", *(f"{first / other:.1f}x" for other in others)]


def time_shape(name: str, counts: list[int], budget: float) -> tuple[list[str], list[str]]:
    """Return a row of the table of fits, and one of the table of predictions."""
    task = tables.load(name)
    ours, theirs = time_fits(task, counts, budget)
    fit_row = [name, *speedups([timing.seconds for timing in ours])]
    for peer in PEER_COLUMNS:
        seconds = min((timing.seconds for timing in theirs[peer]), default=None)
        fit_row.append(cli.times_ours(seconds, ours[-1].seconds))

    model = ours[0].result
    calls = [partial(model.predict, task.X, n_jobs=threads) for threads in counts]
    calls += [partial(timing.result, task.X) for timing in theirs["XGBoost"]]
    seconds = best_seconds(calls, budget / 4)
    our_seconds = seconds[: len(counts)]
    lead = cli.times_ours(min(seconds[len(counts) :]), our_seconds[-1])
    return fit_row, [name, *speedups(our_seconds), lead]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=SHAPES, help="synthetic shapes")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2, 4, 8, 16])
    parser.add_argument("--budget", type=float, default=1, help="seconds of repeats for a timing")
    args = parser.parse_args()
    cli.print_machine(SKIPPED_PEERS)

    rows = [time_shape(name, args.threads, args.budget) for name in args.only]
    fit_rows, prediction_rows = zip(*rows, strict=True)
    header = ["Table", *(f"{count} thread(s)" for count in args.threads)]
    cli.print_table("Fit", [*header, *PEER_COLUMNS], fit_rows)
    cli.print_table("Prediction", [*header, "XGBoost"], prediction_rows)


if __name__ == "__main__":
    main()
