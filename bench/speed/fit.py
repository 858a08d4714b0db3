"""Time the default fit and its prediction beside every peer, with test loss and memory."""

import argparse
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from lib import cli, metrics, synthetic, tables
from lib.adapters import load_peers, xgboost_adapter
from lib.adapters.monoboost_adapter import OURS, fit, fit_plain, train
from lib.memory import peak_megabytes
from lib.race import Finish, least_seconds, peer_entrants, race
from lib.task import Task
from lib.timing import best_seconds, call_on_each
from speed.chart import draw_fit_times

REAL_TABLES = ("flights", "give_me_some_credit", "adult", "blog_feedback", "california", "heloc")
SINGLE_ROWS = 1000

PEERS = load_peers()
PEER_COLUMNS = [column for peer in PEERS for column in peer.fast]
PREDICTING_PEERS = [peer.name for peer in load_peers(skip=["sklearn"])]
BASELINE = PEER_COLUMNS[0]
PLAIN = f"{OURS}, refit=0"
ALL_ROWS = f"{OURS}, all rows"
LOSS_COLUMNS = [OURS, ALL_ROWS, PLAIN, *PEER_COLUMNS[1:]]


def print_fit_times(races: dict[str, dict[str, Finish]], threads: int) -> None:
    rows = []
    leads = []
    for name, finishes in races.items():
        ours = finishes[OURS].seconds
        fastest_peer = least_seconds(finishes, PEER_COLUMNS)
        lead, plain_lead = fastest_peer / ours, fastest_peer / finishes[PLAIN].seconds
        ratios = [cli.times_ours(least_seconds(finishes, [peer]), ours) for peer in PEER_COLUMNS]
        rows.append([name, f"{ours:.3f} s", *ratios, f"**{lead:.1f}x**", f"{plain_lead:.1f}x"])
        leads.append((lead, plain_lead))
    lead, plain_lead = map(geometric_mean, zip(*leads, strict=True))
    blanks = [""] * (1 + len(PEER_COLUMNS))
    rows.append(["Geometric mean", *blanks, f"**{lead:.2f}x**", f"{plain_lead:.2f}x"])
    header = ["Table", OURS, *PEER_COLUMNS, "Fastest peer", "The same, for refit=0"]
    cli.print_table(f"Fit, {threads} thread(s)", header, rows)


def loss_row(task: Task, test: Task, finishes: dict[str, Finish], threads: int) -> list[str]:
    predictors = {name: finish.predict for name, finish in finishes.items()}
    predictors[ALL_ROWS] = fit(task, threads, working_rows="all")
    losses = {name: metrics.error(test, predict(test.X)) for name, predict in predictors.items()}
    row = [task.name, f"{losses[BASELINE]:.4f}"]
    for name in LOSS_COLUMNS:
        row.append(f"{losses[name] / losses[BASELINE] - 1:+.2%}" if name in losses else "-")
    return row


def prediction_row(task: Task, finishes: dict[str, Finish], budget: float) -> list[str]:
    """Time all the rows as one batch, and then single rows on one thread."""
    names = [name for name in (OURS, *PREDICTING_PEERS) if name in finishes]
    calls = [partial(finishes[name].predict, task.X) for name in names]
    batch = dict(zip(names, best_seconds(calls, budget), strict=True))

    model = train(task, 2)
    rows = np.ascontiguousarray(task.X[:SINGLE_ROWS])
    lightgbm_predict = partial(finishes["LightGBM"].predict, num_threads=1)
    calls = [call_on_each(model.predict_one, rows), call_on_each(lightgbm_predict, rows[:, None])]
    ours, lightgbm = best_seconds(calls, budget)
    return [
        task.name,
        f"{batch[OURS] / len(task.X) * 1e9:.0f} ns",
        *(cli.times_ours(batch.get(peer), batch[OURS]) for peer in PREDICTING_PEERS),
        f"{ours / len(rows) * 1e6:.2f} µs",
        f"{lightgbm / ours:.0f}x",
    ]


def memory_and_scaling_row(task: Task, threads: int, budget: float) -> list[str]:
    ours = peak_megabytes(fit, task, threads)
    theirs = peak_megabytes(xgboost_adapter.fit, task, threads)
    calls = [partial(train, task, 1), partial(train, task, threads)]
    serial, parallel = best_seconds(calls, budget)
    return [task.name, f"{ours:.0f} MB", f"{theirs:.0f} MB", f"{serial / parallel:.2f}x"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_option(parser)
    cli.add_threads_option(parser)
    parser.add_argument("--only", nargs="+", help="table names, or shapes such as 50000x12x4")
    parser.add_argument("--stress", action="store_true", help="the unusual shapes and options")
    parser.add_argument("--budget", type=float, default=2, help="seconds of repeats for a timing")
    parser.add_argument("--chart", type=Path, help="where to draw the fit times")
    return parser.parse_args()


def task_names(args: argparse.Namespace) -> list[str]:
    if args.only:
        return args.only
    if args.stress:
        return list(synthetic.UNUSUAL_SHAPES)
    if args.data:
        return [*synthetic.SHAPES, *REAL_TABLES]
    return list(synthetic.SHAPES)


def main() -> None:
    args = parse_arguments()
    threads = args.threads
    cli.print_machine()

    races = {}
    loss_rows = []
    prediction_rows = []
    memory_rows = []
    for name in task_names(args):
        task, test = tables.load_with_test_rows(name, args.data)
        entrants = {OURS: [fit], PLAIN: [fit_plain]} | peer_entrants(PEERS, task)
        races[name] = race(entrants, task, threads, args.budget)
        loss_rows.append(loss_row(task, test, races[name], threads))
        prediction_rows.append(prediction_row(task, races[name], args.budget / 4))
        if not args.stress:
            memory_rows.append(memory_and_scaling_row(task, threads, args.budget / 4))

    print_fit_times(races, threads)
    header = ["Table", BASELINE, *LOSS_COLUMNS]
    cli.print_table("Test loss, and the others' against it", header, loss_rows)
    header = ["Table", "A row of a batch", *PREDICTING_PEERS, "predict_one", "LightGBM"]
    cli.print_table(f"Prediction, {threads} thread(s)", header, prediction_rows)
    if memory_rows:
        header = ["Table", OURS, "XGBoost", f"{threads} threads against 1"]
        cli.print_table("Peak memory beyond the input, and scaling", header, memory_rows)
    if args.chart:
        draw_fit_times(races, PEER_COLUMNS, threads, args.chart)


if __name__ == "__main__":
    main()
