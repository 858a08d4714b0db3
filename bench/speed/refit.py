"""What the automatic refit adds to the time of a round."""

import argparse
from dataclasses import replace
from functools import partial

from lib import cli, tables
from lib.adapters.monoboost_adapter import train
from lib.task import Task
from lib.timing import best_timings

SHAPES = ("500x8x6", "2k x 10", "20k x 20", "100k x 20", "100000x20x3", "100000x20x10")
DEEP_SHAPES = ("50000x20x16", "200000x20x16")
REAL_TABLES = ("compas", "california", "diamonds", "adult", "give_me_some_credit", "flights")


def table_row(task: Task, threads: int) -> list[str]:
    calls = [
        partial(train, replace(task, rounds=1), threads, refit=0),
        partial(train, task, threads, refit=0),
        partial(train, task, threads),
    ]
    one_round, plain, refitted = best_timings(calls, budget=2)
    # Taking off a fit of one round leaves the later rounds, without the binning.
    plain_seconds = plain.seconds - one_round.seconds
    refitted_seconds = refitted.seconds - one_round.seconds
    # A tree of n nodes has (n + 1) / 2 leaves.
    leaves = sum((len(tree.nodes) + 1) // 2 for tree in refitted.result.trees)
    return [
        task.name,
        str(leaves // task.rounds),
        f"{plain_seconds / (task.rounds - 1) * 1e3:.2f} ms",
        f"{refitted_seconds / plain_seconds:.2f}x",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_option(parser)
    cli.add_threads_option(parser)
    parser.add_argument("--only", nargs="+", help="table names, or shapes such as 50000x12x4")
    args = parser.parse_args()
    cli.print_machine()

    names = [*SHAPES, *DEEP_SHAPES]
    if args.data:
        names += REAL_TABLES
    rows = (table_row(tables.load(name, args.data), args.threads) for name in args.only or names)
    cli.print_table("Cost of the refit", ["Table", "Leaves", "A round at refit=0", "With it"], rows)


if __name__ == "__main__":
    main()
