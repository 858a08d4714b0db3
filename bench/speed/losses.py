"""The default fit under the other losses, timed beside the peers that have them."""

import argparse
from itertools import chain

from lib import cli, metrics, splits, synthetic, tables
from lib.adapters import load_peers
from lib.adapters.monoboost_adapter import OURS, fit
from lib.race import least_seconds, peer_entrants, race
from lib.task import Task

PEERS = load_peers()
BASELINE = PEERS[0].name


def table_row(task: Task, threads: int) -> list[str]:
    task, test = splits.hold_out_quarter(task, seed=0)
    entrants = {OURS: [fit]} | peer_entrants(PEERS, task)
    finishes = race(entrants, task, threads, budget=1)
    ours = finishes[OURS].seconds
    # A peer has one column here, for the fastest of all its modes.
    ratios = [cli.times_ours(least_seconds(finishes, peer.fast), ours) for peer in PEERS]

    our_loss = metrics.error(test, finishes[OURS].predict(test.X))
    their_loss = metrics.error(test, finishes[BASELINE].predict(test.X))
    return [task.name, f"{ours:.3f}", *ratios, f"{(our_loss - their_loss) / abs(their_loss):+.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_option(parser)
    cli.add_threads_option(parser)
    parser.add_argument("--only", nargs="+", help="the tasks whose names hold one of these")
    args = parser.parse_args()
    cli.print_machine()

    tasks = synthetic.other_losses(200_000, 20)
    if args.data:
        tasks = chain(tasks, tables.other_losses(args.data))
    rows = (table_row(task, args.threads) for task in cli.matching(tasks, args.only))
    names = [peer.name for peer in PEERS]
    header = ["Table and loss", "Seconds", *names, f"Test loss against {BASELINE}"]
    cli.print_table("Fit", header, rows)


if __name__ == "__main__":
    main()
