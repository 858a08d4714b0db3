"""Cross-validated fits, averaged into one model."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import monoboost as mb
from cases import W_DIRECTIONS, fit, random_fit, violations, w_table

PARAMS = mb.Params(monotone=W_DIRECTIONS)


@pytest.fixture(scope="module")
def model():
    return mb.autofit(*w_table(rows=1000), PARAMS)


def rmse(model):
    X, y = w_table(1, 20_000)
    return model.loss.metric(y, model.predict(X))


def test_it_beats_one_fit_with_early_stopping(model):
    stopping = {"validation_fraction": 0.2, "early_stopping_rounds": 40, "n_estimators": 1000}
    assert rmse(model) < rmse(fit(*w_table(rows=1000), monotone=W_DIRECTIONS, **stopping))


def test_its_score_is_out_of_fold():
    X, y = w_table(rows=1000)
    y = y + np.sin(60 * X[:, 3] * X[:, 2])  # needs trees that can also learn the noise
    model = mb.autofit(X, y, PARAMS)
    X_new, y_new = w_table(1, 20_000)
    y_new += np.sin(60 * X_new[:, 3] * X_new[:, 2])
    assert model.best_score == pytest.approx(model.loss.metric(y_new, model.predict(X_new)), 0.06)
    assert model.loss.metric(y, model.predict(X)) < 0.9 * model.best_score
    assert (model.history, model.best_iteration) == (None, None)


def test_it_is_an_ordinary_model(model):
    X, _ = w_table(2, 50)
    loaded = mb.Model.from_json(model.to_json())
    assert (loaded.predict(X) == [model.predict_one(row) for row in X]).all()
    assert (loaded.best_score, loaded.params) == (model.best_score, model.params)
    assert model.monotone == tuple(W_DIRECTIONS)


def test_its_params_give_one_fit_that_is_nearly_as_good(model):
    assert rmse(mb.train(*w_table(rows=1000), model.params)) < 1.03 * rmse(model)


@pytest.mark.usefixtures("many_cores")
@pytest.mark.parametrize("seed", range(12))
def test_it_keeps_the_guarantee_and_the_bytes(seed):
    X, y, weight, options = random_fit(seed, rows=[40, 2600][seed % 5 < 2], early_stopping_rounds=2)
    one, many = (
        mb.autofit(X, y, mb.Params(n_jobs=n_jobs, **options), weight=weight, folds=2)
        for n_jobs in (1, 3)
    )
    assert one.to_json() == many.to_json()
    assert violations(one, X, options["monotone"], rows=4) == 0


def test_it_chooses_some_fields_and_honours_the_rest(model):
    X, y = w_table(rows=1000)
    assert mb.autofit(X, y, PARAMS).to_json() == model.to_json()
    assert mb.autofit(X, y, replace(PARAMS, random_state=1)).trees != model.trees

    given = mb.Params(loss="logistic", monotone={"a": 1}, tree_method="hist", max_bins=3)
    other = mb.autofit(pd.DataFrame(X, columns=[*"abcd"]), y > 1, replace(given, base_score=0.3))
    assert (other.loss, other.monotone, other.base_score) == (mb.Logistic(), (1, 0, 0, 0), 0.3)
    assert len({n.threshold for tree in other.trees for n in tree.nodes if n.feature == 0}) == 2


def test_weights_count_whatever_their_scale():
    X, y = w_table(rows=600)
    weight = np.where(np.arange(600) % 2, 0.9, 0.1) / 300
    shifted = mb.autofit(X, y + 10 * (np.arange(600) % 2), PARAMS, weight=weight, folds=3)
    assert np.mean(shifted.predict(X) - y) == pytest.approx(9, abs=0.3)
    assert np.corrcoef(shifted.predict(X), y)[0, 1] > 0.4


def test_on_a_large_table_the_settings_behind_are_dropped(capsys):
    params = replace(PARAMS, early_stopping_rounds=2)
    model = mb.autofit(*w_table(rows=15_000), params, folds=3, progress=True)
    done, total = capsys.readouterr().err.rsplit("| ", 1)[1].split()[0].split("/")
    assert 7 <= int(done) == int(total) < 15
    assert rmse(model) < 1.005 * rmse(mb.train(*w_table(rows=15_000), PARAMS))


def test_a_class_of_one_row_is_enough():
    X, _ = w_table(rows=20)
    predictions = mb.autofit(X, np.arange(20) == 3, mb.Params(loss="logistic")).predict(X)
    np.testing.assert_allclose(predictions, 0.05, atol=0.03)


@pytest.mark.parametrize(
    ("rows", "folds", "message"), [(4, 5, "4 rows are too few for 5 folds"), (50, 1, "folds")]
)
def test_impossible_folds_are_refused(rows, folds, message):
    with pytest.raises(ValueError, match=message):
        mb.autofit(*w_table(rows=rows), folds=folds)


def depth_of(tree):
    depths = [0]
    for at, node in enumerate(tree.nodes):
        depths += [] if node.leaf else [depths[at] + 1] * 2
    return max(depths)


def test_a_field_that_is_not_its_default_is_kept():
    X, y = w_table(rows=1000)
    kept = {"max_depth": 2, "min_child_weight": 50, "reg_alpha": 0.5, "learning_rate": 0.3}
    model = mb.autofit(X, y, mb.Params(n_estimators=7, refit=0, **kept), folds=2)
    assert {name: getattr(model.params, name) for name in kept} == kept
    assert max(map(depth_of, model.trees)) == 2
    assert min(node.cover for tree in model.trees for node in tree.nodes) >= 50
    blend = json.loads(model.to_json())["blend"]
    assert {(part["settings"]["n_estimators"], part["settings"]["refit"]) for part in blend} == {
        (7, 0)
    }
    assert not mb.autofit(X, y, mb.Params(min_split_gain=1e9), folds=2).feature_importance().any()


def test_a_validation_fraction_is_not_dropped_in_silence():
    with pytest.warns(mb.FitWarning, match="validation_fraction has no effect"):
        mb.autofit(*w_table(rows=100), mb.Params(validation_fraction=0.2, n_estimators=2), folds=2)


def test_the_report_describes_the_blend(model):
    (X, y), page = w_table(rows=100), io.StringIO()
    mb.report(mb.Model.from_json(model.to_json()), X, y, page)
    blend = json.loads(model.to_json())["blend"]
    depths = "".join(f"<td>{part['settings']['max_depth']:g}</td>" for part in blend)
    assert len(blend) > 1
    assert sum(part["share"] for part in blend) == 1
    assert re.findall("<tr><th>max_depth</th>(.*)</tr>", page.getvalue()) == [depths]
