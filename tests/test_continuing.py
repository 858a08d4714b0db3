"""Adding trees to a model."""

import numpy as np
import pandas as pd
import pytest

import monoboost as mb
from cases import W_DIRECTIONS, fit, random_fit, violations, w_table


def table(seed=0):
    X, y = w_table(seed)
    grade = np.array(["C", "B", "A"])[(3 * X[:, 3]).astype(int)]
    return pd.DataFrame(X[:, :3], columns=list("abc")).assign(grade=grade), y + X[:, 3]


@pytest.mark.parametrize("seed", range(28))
def test_the_guarantee_survives_with_nothing_restated(seed):
    X, y, weight, options = random_fit(seed)
    first = fit(X, y, weight, **options)
    more = {"group": options.get("group"), "min_child_weight": options["min_child_weight"]}
    model = fit(X, y, weight, n_estimators=5, init_model=first, **more)
    assert model.monotone == first.monotone
    assert model.params.bounds == first.params.bounds
    assert len(model.trees) == len(first.trees) + 5 * np.size(first.base_score)
    assert violations(model, X, options["monotone"]) == 0


def test_new_rows_are_read_as_the_model_reads_them():
    (X, y), (X_new, y_new) = table(0), table(1)
    options = {"categories": {"grade": ["C", "B", "A"]}, "edges": {"a": [0.3, 0.6]}}
    first = fit(X, y, monotone={"a": 1, "grade": 1}, n_estimators=5, interactions=2, **options)
    kept = X_new.grade != "C"
    X_new, y_new = X_new[kept].iloc[:, ::-1], y_new[kept]
    model = mb.Model.from_json(fit(X_new, y_new, init_model=first).to_json())
    assert (model.feature_names, model.levels) == (first.feature_names, first.levels)
    assert {n.threshold for t in model.trees for n in t.nodes if n.feature == 0} == {0.3, 0.6}
    assert model.params.interactions == 2
    with pytest.raises(ValueError, match="in the same order"):
        mb.MonoBoostRegressor().fit(X_new, y_new, init_model=first)


def test_a_direction_that_the_model_already_keeps_may_be_added():
    X, y = w_table()
    first = fit(X * [1, 0, 1, 1], y, monotone={0: 1}, n_estimators=10)
    model = mb.Model.from_json(fit(X, y, monotone={1: -1}, init_model=first).to_json())
    assert model.monotone == tuple(W_DIRECTIONS)
    assert violations(model, X, W_DIRECTIONS) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"b": -1}}, "not monotone in column 'b'"),
        ({"monotone": {"a": -1}}, "init_model has \\+1"),
        ({"monotone": [0, 0, 0, 0]}, "init_model has \\+1"),
        ({"loss": mb.Huber(2)}, "but init_model has Huber"),
        ({"base_score": 3}, "base_score differs"),
        ({"categories": {"grade": ["C", "B", "A"]}}, "reads column 'grade' otherwise"),
        ({"special": {"a": [-1]}}, "other codes"),
        ({"edges": {"a": [0.5]}}, "other thresholds"),
        ({"interactions": 1}, "a branch that joins"),
        ({"interactions": [["a", "c"]]}, "a branch that joins"),
    ],
)
def test_what_the_model_does_not_keep_is_refused(options, message):
    X, y = table()
    first = fit(X, y, loss=mb.Huber(1), monotone={"a": 1}, n_estimators=30)
    with pytest.raises(ValueError, match=message):
        fit(X, y, init_model=first, **options)


@pytest.mark.parametrize("loss", ["ordinal", "softmax"])
def test_new_rows_may_lack_a_class(loss):
    X, y = w_table()
    y = np.digitize(y, [0, 0.5, 1])
    first = mb.MonoBoostClassifier(loss=loss, n_estimators=5).fit(X, y)
    more = mb.MonoBoostClassifier().fit(X[y != 1], y[y != 1], init_model=first)
    assert more.classes_.tolist() == [0, 1, 2, 3]
    assert more.predict_proba(X)[:, 1].mean() < 0.2 * first.predict_proba(X)[:, 1].mean()


def test_a_classifier_goes_on_only_with_its_own_two_labels():
    first = mb.MonoBoostClassifier().fit([[0], [1]], ["a", "b"])
    with pytest.raises(ValueError, match="the label 'z'"):
        mb.MonoBoostClassifier().fit([[0], [1]], ["z", "b"], init_model=first)


def towns(names, effects, rows=600):
    rng = np.random.default_rng(len(names))
    which = rng.integers(len(names), size=rows)
    X = pd.DataFrame({"town": np.array(names, object)[which], "x": rng.random(rows)})
    return X, np.array(effects)[which] + X.x


def test_new_levels_are_learned_and_the_old_trees_predict_as_they_did():
    first = fit(*towns(["m", "n", None], [0, 10, 4]))
    X, y = towns(["m", "n", None, "a", "z"], [0, 10, 4, 30, -20])
    idle = fit(X, y, init_model=first, learning_rate=1e-300, n_estimators=1)
    assert idle.levels == {"town": ("m", "n", "a", "z")}
    assert (idle.predict(X) == first.predict(X)).all()
    model = mb.Model.from_json(mb.train(X, y, init_model=first).to_json())
    np.testing.assert_allclose(model.predict(X), y, atol=0.1)
    with pytest.raises(ValueError, match="has 'M', where the model knows 'm'"):
        mb.train(X.replace("m", "M"), y, init_model=first)


def test_a_column_that_was_all_null_is_learned():
    X, y = towns(["m", "n"], [0, 10])
    first = fit(X.assign(town=None), y)
    np.testing.assert_allclose(mb.train(X, y, init_model=first).predict(X), y, atol=3)
    assert mb.train(X, y, init_model=first).levels == {"town": ("m", "n")}


def test_a_new_column_is_refused():
    X, y = towns(["m", "n"], [0, 10])
    with pytest.raises(ValueError, match="column 'new', which init_model lacks"):
        mb.train(X.assign(new=1), y, init_model=fit(X, y, n_estimators=1))


def test_without_params_all_are_inherited():
    X, y = w_table(rows=300)
    options = {"max_depth": 2, "learning_rate": 0.02, "n_estimators": 7, "subsample": 0.8}
    first = fit(X, y, None, mb.Validation(X, y), early_stopping_rounds=3, **options)
    assert mb.train(X, y, init_model=first, validation=mb.Validation(X, y)).params == first.params
    unwatched = mb.train(X, y, init_model=first)
    assert unwatched.params == mb.Params(**options)
    assert len(unwatched.trees) == 14
