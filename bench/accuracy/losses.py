"""Test loss under the losses beyond squared error and logistic, with early stopping."""

import argparse

import numpy as np

from lib import cli, metrics, splits, tables
from lib.adapters import load_peers, monoboost_adapter
from lib.adapters.base import Fit
from lib.task import Task

PEERS = [peer for peer in load_peers(skip=["catboost"]) if peer.accurate]


def mean_test_error(fit: Fit, all_splits: list[splits.Split], threads: int) -> float:
    errors = []
    for train, test in all_splits:
        predict = fit(train, threads)
        errors.append(metrics.error(test, predict(test.X)))
    return float(np.mean(errors))


def table_row(task: Task, n_splits: int, threads: int) -> list[str]:
    our_splits = [splits.stratified(task, seed) for seed in range(n_splits)]
    peer_splits = [(train.for_peers(), test) for train, test in our_splits]
    ours = mean_test_error(monoboost_adapter.fit, our_splits, threads)
    theirs = {}
    for peer in PEERS:
        if peer.supports(task.for_peers()):
            errors = [mean_test_error(fit, peer_splits, threads) for fit in peer.accurate]
            theirs[peer.name] = min(errors)

    # A ranking's error is minus its NDCG, and the table shows the NDCG.
    row = [task.name, f"{abs(ours):.5g}"]
    for peer in PEERS:
        row.append(f"{abs(theirs[peer.name]):.5g}" if peer.name in theirs else "-")
    best = min(theirs.values())
    return [*row, f"{(ours - best) / abs(best):+.2%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_option(parser, required=True)
    cli.add_threads_option(parser)
    parser.add_argument("--only", nargs="+", help="the tasks whose names hold one of these")
    parser.add_argument("--splits", type=int, default=5)
    args = parser.parse_args()
    cli.print_machine()

    tasks = cli.matching(tables.other_losses(args.data), args.only)
    rows = (table_row(task, args.splits, args.threads) for task in tasks)
    header = ["Table and loss", "monoboost", *(peer.name for peer in PEERS), "Against the better"]
    cli.print_table("Test", header, rows)


if __name__ == "__main__":
    main()
