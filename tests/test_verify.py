"""The verifier, against brute force on every kind of input."""

import hashlib
import io
import itertools
import json
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest

import monoboost as mb
from cases import N_LOSSES, W_DIRECTIONS, comb, fit, random_fit, violations, w_table

BEFORE_ONE = np.nextafter(1, 0)
# Feature 1 has the special codes 1 and 2.5, feature 2 is ordered, and feature 3 unordered.
CUTS = [[-np.inf, 0, 1, 2, np.inf], [0, BEFORE_ONE, 1, 2, 3, np.inf], [-1, 0.5, 0.7, 1, np.inf]]
ORDINARY = [[-np.inf, 0, 1, 2, 3], [0, 0.5, 1.5, 2.7, 4], [0, 1, 2]]
OTHER = [[np.nan], [1, 2.5, np.nan], [np.nan], [0, 1, 2, np.nan]]
DECLARED = {"categories": {2: [0, 1, 2], 3: "unordered"}, "special": {1: [1, 2.5]}}


def random_tree(rng, values):
    """Return a tree of a model file. Some of its branches cannot be reached."""
    keys = (
        "feature",
        "threshold",
        "members",
        "special_left",
        "default_left",
        "left",
        "right",
        "value",
    )
    nodes, depths = [], [0]
    for depth in depths:
        if depth == 3 or rng.random() < 0.25 * depth:
            nodes.append((-1, 0, None, None, False, -1, -1, values()))
            continue
        j = int(rng.integers(4))
        codes = OTHER[j][:-1] if j == 3 or (j == 1 and rng.random() < 0.4) else None
        members = codes and sorted(set(rng.choice(codes, 2).tolist()))
        cut = 0 if members else float(rng.choice(CUTS[j]))
        cut = str(cut) if np.isinf(cut) else cut
        special_left = [code for code in (1, 2.5) if rng.random() < 0.5]
        lists = members, special_left if j == 1 and not members else None
        nodes.append((j, cut, *lists, bool(rng.integers(2)), len(depths), len(depths) + 1, 0))
        depths += [depth + 1] * 2
    columns = dict(zip(keys, map(list, zip(*nodes, strict=True)), strict=True))
    return columns | {"gain": [0] * len(nodes), "cover": [1] * len(nodes)}


def stump(feature, cut, step):
    return {
        **{"feature": [feature, -1, -1], "threshold": [cut, 0, 0], "default_left": [False] * 3},
        **{"left": [1, -1, -1], "right": [2, -1, -1], "value": [0, 0, step]},
        **{"gain": [0] * 3, "cover": [1] * 3},
    }


def random_ensemble(seed):
    """Random trees, and stumps that lift the sum by about as much as those can lower it."""
    rng = np.random.default_rng(seed)
    loss = [None, "logistic", mb.Quantile([0.2, 0.8]), "ordinal", None][seed % 5]
    options = DECLARED | {"loss": loss, "bounds": (-0.5, 0.5) if seed % 5 == 4 else None}
    X = np.tile([[0.0], [1], [2]], 4)
    document = json.loads(fit(X, [0, 1, 2 if loss == "ordinal" else 1], **options).to_json())
    unit, outputs = [1, 0.1][seed % 2], np.size(document["base_score"])
    count = outputs * rng.integers(1, 4)
    trees = [random_tree(rng, lambda: unit * int(rng.integers(-1, 2))) for _ in range(count)]
    directions = [*rng.choice([-1, 1], 3).tolist(), 0]
    for j in range(3):
        lift = directions[j] * unit * int(rng.integers(4))
        trees += [stump(j, cut, lift) for cut in CUTS[j][1:-1] for _ in range(outputs) if lift]
    return mb.Model.from_json(json.dumps(document | {"trees": trees})), directions


def ordered_predictions(model, rows):
    return model.predict_cumulative(rows) if model.classes else model.predict(rows)


def breaks(model, j, direction):
    others = [
        [*a, *b] for k, (a, b) in enumerate(zip([*ORDINARY, []], OTHER, strict=True)) if k != j
    ]
    rows = [[*own[:j], x, *own[j:]] for own in itertools.product(*others) for x in ORDINARY[j]]
    found = ordered_predictions(model, rows).reshape(
        len(rows) // len(ORDINARY[j]), len(ORDINARY[j]), -1
    )
    return bool((direction * np.diff(found, axis=1) < 0).any())


def check_witness(model, j, direction, witness):
    lower, upper = model.encode(np.array(witness, object))
    assert lower[j] < upper[j]
    np.testing.assert_array_equal(np.delete(lower, j), np.delete(upper, j))
    assert not {lower[j], upper[j]} & set((model.params.special or {}).get(j, ()))
    first, second = ordered_predictions(model, np.array(witness, object))
    assert np.any(direction * first > direction * second)


def test_it_agrees_with_brute_force():
    reasons = []
    for seed in range(400):
        model, directions = random_ensemble(seed)
        report = mb.verify(model, directions)
        for j in range(3):
            found, broken = report.features[j], breaks(model, j, directions[j])
            splits = [n for tree in model.trees for n in tree.nodes if n.feature == j]
            cuts = [node.threshold for node in splits if not node.members]
            used = any(0 <= cut < 2 if j == 2 else cut < np.inf for cut in cuts)
            assert found.status == ("violated" if broken else "proved" if used else "unused"), seed
            if broken:
                check_witness(model, j, directions[j], found.witness)
            reasons.append(found.reason[:4])
        assert report.holds == all(own.status != "violated" for own in report.features.values())
    assert min(map(reasons.count, ("from", "some", "ever"))) > 100


@pytest.mark.parametrize("seed", [seed for seed in range(42) if seed % N_LOSSES != 12])
def test_a_free_fit_is_caught_whenever_a_sweep_catches_it(seed):
    X, y, weight, options = random_fit(seed)
    model, directions = fit(X, y, weight, **options | {"monotone": None}), options["monotone"]
    for j, found in mb.verify(model, directions).features.items():
        if found.status == "violated":
            check_witness(model, j, directions[j], found.witness)
        elif model.params.bounds is None:
            assert violations(model, X, directions * (np.arange(len(directions)) == j)) == 0


def test_a_fall_that_only_rounding_makes_is_found():
    document = json.loads(fit([[0], [1]], [0, 0], base_score=0.1).to_json())
    trees = [stump(0, 0.5, 1e9), stump(0, 0.5, -1e9), stump(0, 0.5, 1e-12)]
    model = mb.Model.from_json(json.dumps(document | {"trees": trees}))
    assert model.predict_one([1]) > 0.1
    assert mb.verify(model, [1]).holds
    model = mb.Model.from_json(json.dumps(document | {"trees": trees, "base_score": 0.3}))
    assert model.predict_one([1]) < 0.3
    assert mb.verify(model, [1]).features[0].status == "violated"


def hard_to_verify():
    """A hundred trees on forty features, each taken back by its mirror image."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (3000, 40))
    document = json.loads(fit(X, X[:, 0] * X[:, 1:].sum(axis=1) + rng.normal(size=3000)).to_json())
    mirrors = [tree | {"value": [-v for v in tree["value"]]} for tree in document["trees"]]
    trees = [*document["trees"], *mirrors, stump(0, 0.5, 1e-6)]
    return mb.Model.from_json(json.dumps(document | {"trees": trees}))


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_ends_a_search(request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    model, started = hard_to_verify(), time.monotonic()
    threading.Timer(0.3, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        mb.verify(model, {0: 1}, time_limit=60)
    assert time.monotonic() - started < 10


def test_out_of_time_is_undecided():
    model, started = hard_to_verify(), time.monotonic()
    report = mb.verify(model, {0: 1}, time_limit=0.2)
    assert time.monotonic() - started < 10
    assert (report.features[0].status, report.holds) == ("undecided", False)
    assert "1 undecided" in str(report)


def test_a_direction_against_the_data_leaves_the_feature_unused():
    X, _ = w_table()
    with_junk = fit(X, 3 * X[:, 0] + X[:, 2], monotone={0: -1})
    assert "all but unused" in mb.verify(with_junk).features[0].reason
    table = pd.DataFrame({"a": X[:, 0], "b": 1, "c": X[:, 2]})
    estimator = mb.MonoBoostRegressor(monotone={"a": -1, "c": 1}).fit(table, 3 * table.a + table.c)
    report = mb.verify(estimator)
    assert {name: own.status for name, own in report.features.items()} == {
        "a": "unused",
        "c": "proved",
    }
    assert report.holds
    assert report.features[2] is report.features["c"]
    with pytest.raises(KeyError, match="not among the constrained"):
        report.features["b"]


def test_witnesses_hold_labels_and_times_and_the_report_escapes_them():
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(rng.integers(0, 400, 600), "D")
    table = pd.DataFrame(
        {
            "<b>grade": pd.Categorical(
                rng.choice(["<C>", "B", "A"], 600), ["<C>", "B", "A"], ordered=True
            ),
            "town": rng.choice(["Oslo", "Bergen", None], 600),
            "opened": pd.Timestamp("2020-01-01") + days,
            "seen": pd.Timestamp("2020-01-01", tz="Europe/Oslo") + days[::-1],
            "wait": days[rng.permutation(600)],
        }
    )
    model = fit(table, rng.normal(size=600), n_estimators=20)
    report = mb.verify(model, dict.fromkeys(["<b>grade", "opened", "seen", "wait"], "increasing"))
    for found in report.features.values():
        lower, upper = found.witness
        assert lower[0] in ("<C>", "B", "A", None)
        assert lower[1] in ("Oslo", "Bergen", None)
        assert model.predict_one(lower) > model.predict_one(upper)
    digest = hashlib.sha256(model.to_json().encode()).hexdigest()
    assert report.model_hash == digest
    assert all(
        digest in text and "4 violated" in text for text in (str(report), report._repr_html_())
    )
    assert "&lt;b&gt;grade" in report._repr_html_()
    with pytest.raises(ValueError, match="unordered category"):
        mb.verify(model, {"town": 1})


def test_nothing_to_check_is_an_error_and_softmax_takes_no_direction():
    model = fit([[0], [1], [2]], [0, 1, 2], loss="softmax")
    for directions in (None, [0], {}):
        with pytest.raises(ValueError, match="nothing to verify"):
            mb.verify(model, directions)
    with pytest.raises(ValueError, match="use Ordinal"):
        mb.verify(model, [1])


def test_a_file_whose_trees_break_its_claim_is_refused():
    document = json.loads(fit(*w_table(), monotone=W_DIRECTIONS, n_estimators=3).to_json())
    document["trees"] += [stump(1, 0.5, -1), stump(1, 0.5, 1e-300)]
    with pytest.raises(
        ValueError, match="not monotone in column 1: tree 4 breaks the direction -1"
    ):
        mb.Model.from_json(json.dumps(document))


@pytest.mark.parametrize("depth", [1000, 1001])
def test_the_deepest_tree(depth):
    text = comb(depth)
    if depth > 1000:
        with pytest.raises(ValueError, match="deeper than the limit"):
            mb.Model.from_json(text)
    else:
        assert mb.verify(mb.Model.from_json(text)).features[0].status == "proved"


def test_splits_that_only_set_codes_or_missing_apart_leave_a_feature_unused():
    rng = np.random.default_rng(0)
    x = rng.choice([-7, np.nan, *range(20)], 3000)
    y = np.where(x == -7, 3, np.nan_to_num(-x / 10, nan=-4)) + rng.normal(0, 0.1, 3000)
    with pytest.warns(mb.FitWarning, match="slope against the direction of column 0"):
        model = fit(x[:, None], y, monotone=[1], special=[-7])
    assert np.ptp(model.predict(np.c_[range(20)])) == 0
    assert model.feature_importance("splits")[0] > 0
    assert mb.verify(model).features[0].status == "unused"


@pytest.mark.parametrize("term", ["offset", "exposure"])
def test_the_verdict_and_the_report_say_what_is_held_fixed(term):
    X, y = w_table(rows=300)
    terms, page = {term: 3 - 2 * X[:, 0]}, io.StringIO()
    model = fit(X, np.exp(y), loss="poisson", monotone={0: 1}, n_estimators=3, **terms)
    mb.report(model, X, np.exp(y), page, **terms)
    verdict = mb.verify(model)
    for text in (str(verdict), verdict._repr_html_(), page.getvalue()):
        assert f"The {term} is held fixed" in text
    assert "held fixed" not in str(mb.verify(fit(X, y, monotone={0: 1}, n_estimators=3)))
