"""What the automatic refit adds to the time of a round."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import tasks
from libraries import monoboost_model
from timing import fastest, machine, print_table

SHAPES = ("500x8x6", "2k x 10", "20k x 20", "100k x 20", "100000x20x3", "100000x20x10")
DEEP = ("50000x20x16", "200000x20x16")
TABLES = ("compas", "california", "diamonds", "adult", "give_me_some_credit", "flights")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of real tables, with manifest.json")
    parser.add_argument("--only", nargs="+", help="table names, or shapes such as 50000x12x4")
    parser.add_argument("--threads", type=int, default=2)
    args, rows = parser.parse_args(), []
    print(machine())
    for name in args.only or [*SHAPES, *DEEP, *(TABLES if args.data else ())]:
        task = tasks.load(name, args.data)
        fits = [(replace(task, rounds=1), 0), (task, 0), (task, None)]
        calls = [partial(monoboost_model, own, args.threads, "auto", refit) for own, refit in fits]
        (setup, _), (plain, _), (refitted, model) = fastest(calls, budget=2)
        leaves = sum(len(tree.nodes) + 1 for tree in model.trees) // (2 * task.rounds)
        each = f"{(plain - setup) / (task.rounds - 1) * 1e3:.2f} ms"
        rows.append([name, str(leaves), each, f"{(refitted - setup) / (plain - setup):.2f}x"])
    print_table("Cost of the refit", ["Table", "Leaves", "A round at refit=0", "With it"], rows)


if __name__ == "__main__":
    main()
