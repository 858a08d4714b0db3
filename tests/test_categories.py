"""Unordered and ordered categories, special codes and fixed edges."""

import json

import numpy as np
import pandas as pd
import pytest

import monoboost as mb
from cases import METHODS, W_DIRECTIONS, fit, r2, violations, w_table

GRADES = ["D", "C", "B", "A"]
STUMP = {"n_estimators": 1, "max_depth": 1, "learning_rate": 1, "reg_lambda": 0}


def splits(model, feature):
    return [node for tree in model.trees for node in tree.nodes if node.feature == feature]


@pytest.mark.parametrize("method", METHODS)
def test_one_split_finds_the_best_set(method):
    labels, means = np.repeat([*"abcdefg"], 50), np.repeat([0, 9, 1, 8, 0, 1, 9], 50)
    model = fit(pd.DataFrame({"x": labels}), means, tree_method=method, **STUMP)
    root = model.trees[0].nodes[0]
    assert (model.levels, root.members) == ({"x": tuple("abcdefg")}, (1, 3, 6))
    assert root.gain == pytest.approx(0.5 * 150 * 200 / 350 * (26 / 3 - 0.5) ** 2)
    assert "x in ['b', 'd', 'g']" in str(model.trees[0])


@pytest.mark.parametrize("value", [-3, 0.5, 4])
def test_an_unseen_level_is_missing(value):
    table = pd.DataFrame({"x": np.repeat(["a", "b", None], 300)})
    model = fit(table, np.repeat([0, 1, value], 300))
    rows = pd.DataFrame({"x": ["a", "b", None, "new", " "]})
    np.testing.assert_allclose(model.predict(rows), [0, 1, value, value, value], atol=1e-3)
    assert model.predict_one({"x": "new"}) == model.predict_one([None]) == model.predict(rows)[2]


@pytest.mark.parametrize("levels", [425, 5000])
def test_many_levels_are_learned(levels):
    rng = np.random.default_rng(0)
    effect, (seen, new) = rng.normal(size=levels), rng.integers(levels, size=(2, 20 * levels))
    model = fit(
        seen[:, None], effect[seen] + rng.normal(size=len(seen)), categories={0: "unordered"}
    )
    assert r2(effect[new], model.predict(new[:, None])) > 0.85


def test_rare_levels_of_noise_do_not_overfit():
    (X, y), (X_new, y_new), rng = w_table(), w_table(1), np.random.default_rng(0)
    noisy, noisy_new = (np.c_[own, rng.integers(700, size=2000)] for own in (X, X_new))
    with_noise = r2(y_new, fit(noisy, y, categories={4: "unordered"}).predict(noisy_new))
    assert with_noise > r2(y_new, fit(X, y).predict(X_new)) - 0.01


@pytest.mark.parametrize("method", METHODS)
def test_the_guarantee_holds_beside_categories_that_interact(method):
    (X, y), levels = w_table(), np.random.default_rng(1).integers(8, size=(2000, 2))
    y += 3 * X[:, 0] * np.sin(levels[:, 0]) + 2 * np.cos(3 * levels[:, 1]) * (1 - X[:, 0])
    X, directions = np.c_[X, levels], [*W_DIRECTIONS, 0, 0]
    unordered = dict.fromkeys([4, 5], "unordered")
    model = fit(X, y, monotone=directions, categories=unordered, tree_method=method)
    assert splits(model, 4)
    assert violations(model, X, directions, rows=150) == 0


@pytest.mark.parametrize("declared", [False, True])
def test_an_ordered_category_takes_a_direction(declared):
    def table(labels):
        return pd.DataFrame({"g": labels if declared else pd.Categorical(labels, GRADES, True)})

    options = {"monotone": {"g": 1}, "categories": {"g": GRADES} if declared else None}
    model = fit(table(np.repeat(GRADES, 300)), np.repeat([0, 2, 1, 3], 300), **options)
    assert model.levels == {"g": tuple(GRADES)}
    assert "g <= 'D'" in str(model.trees[0])
    other_order = pd.DataFrame({"g": pd.Categorical(GRADES, [*sorted(GRADES), "unused"], True)})
    np.testing.assert_allclose(model.predict(other_order), [0, 1.5, 1.5, 3], atol=0.02)
    for call in (model.predict_one, lambda row: model.predict(pd.DataFrame([row]))):
        with pytest.raises(
            ValueError, match=r"column 'g' has 'E', which has no place in its order"
        ):
            call({"g": "E"})


def test_an_array_holds_labels_and_not_codes():
    table = pd.DataFrame({"x": pd.Categorical(np.repeat([10, 20, 30], 100))})
    model = fit(table, np.repeat([5, 0, 2], 100))
    np.testing.assert_allclose(model.predict(np.array([[30], [10], [20]])), [2, 5, 0], atol=1e-3)
    np.testing.assert_array_equal(model.encode([[30.0], [1]]), [[2], [np.nan]])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("refit", [0, None])
def test_each_special_code_has_its_own_effect(refit, method):
    rng, effects = np.random.default_rng(0), {-9: 3.0, -8: -2.0, -7: 0.5, 50: 4.0, 999: -1.0}
    x = np.append(rng.uniform(0, 100, 3000), np.repeat(list(effects), 200))
    y = np.array([effects.get(value, value / 100) for value in x]) + rng.normal(0, 0.1, len(x))
    options = {"monotone": [1], "special": {0: list(effects)}, "tree_method": method}
    model = fit(x[:, None], y, refit=refit, **options)
    probes = [*effects, 10, 49.99, 50.01, 90]
    expected = [*effects.values(), 0.1, 0.5, 0.5, 0.9]
    np.testing.assert_allclose(model.predict(np.c_[probes]), expected, atol=0.06)
    assert violations(model, x[:, None], [1]) == 0
    assert model.feature_importance().shape == (1,)
    assert {m for node in splits(model, 0) for m in node.members or ()} == set(effects)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("special", [[], [-7, 23, 25]])
def test_fixed_edges_are_the_only_thresholds(special, method):
    age = np.tile(np.append(np.arange(18.0, 40), [-7, np.nan]), 50)
    y = np.nan_to_num(np.abs(age), nan=3)
    options = {"edges": {"age": [30, 21, 25]}, "special": {"age": special}, "max_bins": 2}
    model = fit(pd.DataFrame({"age": age}), y, tree_method=method, **options)
    assert {n.threshold for n in splits(model, 0) if not n.members} - {np.inf} == {21, 25, 30}
    assert model.predict_one([30]) == model.predict_one([26]) == pytest.approx(28, abs=0.01)


def test_autofit_takes_them_all():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.choice([-7, 1, 2, 3], 300), "c": rng.choice([*"abc"], 300)})
    y = np.abs(table.x) + 5 * (table.c == "b")
    params = mb.Params(monotone={"x": 1}, special={"x": [-7]}, early_stopping_rounds=3)
    np.testing.assert_allclose(mb.autofit(table, y, params, folds=2).predict(table), y, atol=0.05)


TABLE = pd.DataFrame({"c": [*"abab"], "x": np.array([1, -7, 2, 3], np.float32)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"c": 1}}, r"'c' is an unordered.*categories=\{'c': \['a', 'b', ...\]\}"),
        ({"categories": {"C": "unordered"}}, "categories: no column named 'C'. Did you mean 'c'"),
        ({"categories": {"c": "ordered"}}, "'unordered' or a list"),
        ({"categories": {"c": {"a", "b"}}}, "'unordered' or a list"),
        ({"categories": ["c"]}, "must be a dict"),
        ({"categories": {"c": ["a", "a", "b"]}}, "each once"),
        ({"categories": {"c": ["a", None]}}, "none missing"),
        ({"categories": {"c": ["a", "z"]}}, "'b', which has no place"),
        ({"special": {"c": [1]}}, "special: column 'c' is a category"),
        ({"special": {"x": -7}}, "must be a list"),
        ({"special": {"x": ["-7"]}}, "no finite number"),
        ({"special": {"x": [-999.9]}}, "float32, which cannot hold its special code -999.9"),
        ({"special": {"x": range(101)}}, "the limit is 100"),
        ({"edges": {"c": [1]}}, "edges: column 'c' is a category"),
        ({"edges": {"x": [np.nan]}}, "no finite number"),
    ],
)
def test_bad_declarations_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(TABLE, [0, 1, 2, 3], **options)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("trees", 0, "members", 0), [2], "no level or special code"),
        (("trees", 0, "members", 0), [0.5], "no level or special code"),
        (("trees", 0, "members", 0), [1, 0], "ascend"),
        (("trees", 0, "members", 0), [], "no members"),
        (("trees", 0, "members", 0), None, "no members"),
        (("trees", 0, "members", 1), [0], "is a leaf"),
        (("trees", 0, "feature", 0), 1, "no level or special code"),
        (("features", 0, "levels"), ["a", "a"], "each once"),
        (("features", 0, "levels"), ["a", ["b"]], "text, finite numbers or booleans"),
        (("features", 0, "direction"), 1, "no order"),
        (("features", 0, "kind"), "number", "unknown key 'levels'"),
    ],
)
def test_a_damaged_set_in_a_file_is_refused(place, value, message):
    document = json.loads(fit(TABLE, [0, 1, 0, 1], **STUMP).to_json())
    holder = document
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    with pytest.raises(ValueError, match=message):
        mb.Model.from_json(json.dumps(document))
