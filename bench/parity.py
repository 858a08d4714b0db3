"""Compare XGBoostRegressor with XGBoost's exact method on real tables, and explain where they part.

python bench/parity.py --data DIR
"""

import argparse
import json
from pathlib import Path

import numpy as np
import xgboost

import monoboost as mb
import tasks
from timing import print_table

TABLES = ("auto_mpg", "ames", "california", "king_county", "diamonds", "blog_feedback", "flights")


def first_difference(
    ours: mb.Tree, theirs: dict, X: np.ndarray, grad: np.ndarray
) -> tuple[float, float, float] | None:
    """Find a top node whose rows the trees divide differently; return both gains and its score.

    The gains are worked out again in float64. A leaf counts as a gain of 0.
    """

    def score(rows: np.ndarray) -> float:
        return grad[rows].sum() ** 2 / (len(rows) + 1) / 2

    waiting = [(ours.nodes[0], 0, np.arange(len(X)))]
    while waiting:
        node, other, rows = waiting.pop(0)
        children = [theirs["left_children"][other], theirs["right_children"][other]]
        mine = node.leaf | (X[rows, node.feature] <= node.threshold)
        limit = np.float32(theirs["split_conditions"][other])
        its = (children[0] < 0) | (X[rows, theirs["split_indices"][other]] < limit)
        if (mine != its).all():  # the same split, mirrored on another feature
            children.reverse()
        elif (mine != its).any():
            gains = (score(rows[s]) + score(rows[~s]) - score(rows) for s in (mine, its))
            return (*gains, score(rows))
        if not node.leaf:
            waiting.append((ours.nodes[node.left], children[0], rows[mine]))
            waiting.append((ours.nodes[node.right], children[1], rows[~mine]))
    return None


def compare(task: tasks.Task) -> list[str]:
    # XGBoost reads float32, so both get values that it can hold. The preset takes no NaN.
    X, y = (np.nan_to_num(a, nan=-1).astype(np.float32).astype(float) for a in (task.X, task.y))
    ours = mb.XGBoostRegressor().fit(X, y).model_
    booster = xgboost.XGBRegressor(tree_method="exact", base_score=0.5).fit(X, y).get_booster()
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    document, raw, cause = json.loads(ours.to_json()), np.full(len(y), 0.5), ""
    for same, (mine, its) in enumerate(zip(ours.trees, trees, strict=True)):
        if found := first_difference(mine, its, X, raw - y):
            cause = "ours {:.9g}, XGBoost's {:.9g}; node score {:.3g}".format(*found)
            break
        alone = document | {"base_score": 0.0, "trees": document["trees"][same : same + 1]}
        raw += mb.Model.from_json(json.dumps(alone)).predict(X)
    else:
        same = len(trees)
    error = np.abs(raw - booster.inplace_predict(X, iteration_range=(0, same))).max() if same else 0
    final = tasks.Task("", X, y, [], task.loss).loss_of
    losses = f"{final(ours.predict(X)) / final(booster.inplace_predict(X)) - 1:+.2%}"
    return [task.name, str(same), f"{error / np.abs(y).max():.0e}", cause, losses]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    header = ["Table", "Equal trees", "Largest difference", "Gains where they part", "Final RMSE"]
    print_table("Parity", header, [compare(tasks.real(name, folder)) for name in TABLES])
