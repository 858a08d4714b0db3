"""Compare XGBoostRegressor with XGBoost's exact method on real tables, and explain each difference.

Two trees are equal if they divide the training rows alike. A new row can still go different ways
in equal trees, and the table gives the share of the new rows with each cause.
"""

import argparse
import json
from typing import Any

import numpy as np
import xgboost

import monoboost as mb
from lib import cli, tables
from lib.task import Task

TABLES = ("auto_mpg", "ames", "california", "king_county", "diamonds", "blog_feedback", "flights")
TOLERANCE = 1e-5  # of the largest label
# Why a row's two predictions differ. A row with several causes counts under the last.
AGREES, ON_THRESHOLD, EQUAL_SPLITS, UNEXPLAINED = range(4)
HEADER = [
    "Table",
    "Equal trees",
    "Then gains of",
    "Training rows: largest difference",
    "New rows: agree",
    "On a threshold",
    "Equal splits",
    "Other",
]


def compare_trees(
    ours: mb.Tree, theirs: dict[str, Any], X: np.ndarray, trained: np.ndarray, causes: np.ndarray
) -> str | None:
    """Return both gains at a node that divides the training rows differently, if there is one.

    Until then, record in `causes` why any new row goes different ways.
    """
    pending = [(ours.nodes[0], 0, np.arange(len(X)))]
    while pending:
        node, their_node, rows = pending.pop()
        their_left = theirs["left_children"][their_node]
        their_right = theirs["right_children"][their_node]
        their_leaf = their_left < 0
        if node.leaf and their_leaf:
            continue
        # XGBoost's gain lacks the factor 1/2.
        their_gain = 0 if their_leaf else theirs["loss_changes"][their_node] / 2
        gains = f"{node.gain:.7g} against {their_gain:.7g}"
        if node.leaf or their_leaf:
            return gains

        values = X[rows, node.feature]
        we_go_left = values <= node.threshold
        their_feature = theirs["split_indices"][their_node]
        they_go_left = X[rows, their_feature] < np.float32(theirs["split_conditions"][their_node])
        if (we_go_left != they_go_left)[trained[rows]].all():
            # The same split, mirrored on another feature.
            they_go_left = ~they_go_left
            their_left, their_right = their_right, their_left
        differs = we_go_left != they_go_left
        if differs[trained[rows]].any():
            return gains

        if their_feature == node.feature:
            on_threshold = np.isclose(values[differs], node.threshold, rtol=1e-6)
            cause = np.where(on_threshold, ON_THRESHOLD, UNEXPLAINED)
        else:
            cause = EQUAL_SPLITS
        causes[rows[differs]] = np.maximum(causes[rows[differs]], cause)
        pending.append((ours.nodes[node.left], their_left, rows[we_go_left & they_go_left]))
        pending.append((ours.nodes[node.right], their_right, rows[~we_go_left & ~they_go_left]))
    return None


def as_both_read(values: np.ndarray) -> np.ndarray:
    """Round to float32, which XGBoost reads, and replace NaN, which the preset refuses."""
    return np.nan_to_num(values, nan=-1).astype(np.float32).astype(np.float64)


def table_row(task: Task) -> list[str]:
    X = as_both_read(task.X)
    y = as_both_read(task.y)
    trained = np.random.default_rng(0).random(len(y)) < 0.8
    ours = mb.XGBoostRegressor().fit(X[trained], y[trained])
    peer = xgboost.XGBRegressor(tree_method="exact", base_score=0.5).fit(X[trained], y[trained])
    saved = json.loads(peer.get_booster().save_raw("json"))
    their_trees = saved["learner"]["gradient_booster"]["model"]["trees"]

    causes = np.full(len(y), AGREES)
    equal_trees = 0
    for our_tree, their_tree in zip(ours.model_.trees, their_trees, strict=True):
        gains = compare_trees(our_tree, their_tree, X, trained, causes)
        if gains is not None:
            break
        equal_trees += 1

    difference = np.abs(ours.predict(X) - peer.predict(X)) / np.abs(y).max()
    causes[causes == AGREES] = UNEXPLAINED  # no cause was found, in case the row differs
    causes[difference <= TOLERANCE] = AGREES
    shares = np.bincount(causes[~trained], minlength=4) / np.count_nonzero(~trained)
    return [
        task.name,
        str(equal_trees),
        gains or "",
        f"{difference[trained].max():.0e}",
        *(f"{share:.2%}" for share in shares),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_option(parser, required=True)
    args = parser.parse_args()
    rows = (table_row(tables.load(name, args.data)) for name in TABLES)
    cli.print_table("Parity", HEADER, rows)


if __name__ == "__main__":
    main()
