"""Compare XGBoostRegressor with XGBoost's exact method on real tables, and explain each difference.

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
TOLERANCE = 1e-5  # of the largest label
AGREES, ON_THRESHOLD, EQUAL_SPLITS, UNEXPLAINED = range(4)


def compare_trees(
    ours: mb.Tree, theirs: dict, X: np.ndarray, trained: np.ndarray, causes: np.ndarray
) -> str | None:
    """Return both gains where the trees divide the training rows differently, if they do.

    Until then, record why any other row takes another way.
    """
    waiting = [(ours.nodes[0], 0, np.arange(len(X)))]
    while waiting:
        node, other, rows = waiting.pop()
        children = [theirs["left_children"][other], theirs["right_children"][other]]
        its_gain = theirs["loss_changes"][other] / 2 if children[0] >= 0 else 0
        gains = f"{node.gain:.7g} against {its_gain:.7g}"
        if node.leaf or children[0] < 0:
            if node.leaf != (children[0] < 0):
                return gains
            continue
        x, feature = X[rows, node.feature], theirs["split_indices"][other]
        mine = x <= node.threshold
        its = X[rows, feature] < np.float32(theirs["split_conditions"][other])
        if (mine != its)[trained[rows]].all():  # the same split, mirrored on another feature
            its, children = ~its, children[::-1]
        parts = mine != its
        if parts[trained[rows]].any():
            return gains
        near = np.isclose(x[parts], node.threshold, rtol=1e-6)
        same_feature = np.where(near, ON_THRESHOLD, UNEXPLAINED)
        cause = same_feature if feature == node.feature else EQUAL_SPLITS
        causes[rows[parts]] = np.maximum(causes[rows[parts]], cause)
        waiting.append((ours.nodes[node.left], children[0], rows[mine & its]))
        waiting.append((ours.nodes[node.right], children[1], rows[~mine & ~its]))
    return None


def compare(task: tasks.Task) -> list[str]:
    # XGBoost reads float32, so both get values that it can hold. The preset takes no NaN.
    X, y = (np.nan_to_num(a, nan=-1).astype(np.float32).astype(float) for a in (task.X, task.y))
    trained = np.random.default_rng(0).random(len(y)) < 0.8
    ours = mb.XGBoostRegressor().fit(X[trained], y[trained])
    peer = xgboost.XGBRegressor(tree_method="exact", base_score=0.5).fit(X[trained], y[trained])
    saved = json.loads(peer.get_booster().save_raw("json"))
    pairs = zip(
        ours.model_.trees, saved["learner"]["gradient_booster"]["model"]["trees"], strict=True
    )
    causes, equal = np.full(len(y), AGREES), 0
    for mine, its in pairs:
        if gains := compare_trees(mine, its, X, trained, causes):
            break
        equal += 1
    error = np.abs(ours.predict(X) - peer.predict(X)) / np.abs(y).max()
    causes = np.where(error <= TOLERANCE, AGREES, np.where(causes == AGREES, UNEXPLAINED, causes))
    shares = np.bincount(causes[~trained], minlength=4) / np.count_nonzero(~trained)
    cells = [task.name, str(equal), gains or "", f"{error[trained].max():.0e}"]
    return [*cells, *(f"{share:.2%}" for share in shares)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    header = [
        "Table",
        "Equal trees",
        "Then gains of",
        "Training rows: largest difference",
        "New rows: agree",
    ]
    header += ["On a threshold", "Equal splits", "Other"]
    print_table("Parity", header, [compare(tasks.real(name, folder)) for name in TABLES])
