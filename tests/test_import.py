"""Models of XGBoost, LightGBM and scikit-learn, against their own predictions."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import monoboost as mb
from cases import W_DIRECTIONS, fit, labels_for, near_the_splits, w_table, xgboost_before

FEW = {"n_estimators": 12, "n_jobs": 1}
LIGHT = FEW | {"verbose": -1, "min_data_per_group": 5, "min_child_samples": 3}
ACCENTED = ["large", "other"] if xgboost_before(3, 4) else ["größe", "ø"]


def table(seed=0, rows=1500):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "net income": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
            "town": pd.Categorical(rng.choice([*"abcdefgh", *ACCENTED, None], rows)),
            "count": rng.integers(-2, 3, rows) * 1.0,
            "code": pd.Categorical(rng.choice([10, 20, 30], rows)),
            "grade": pd.Categorical(rng.choice([*"CBAS"], rows), [*"CBAS"], ordered=True),
            "gap": np.where(rng.random(rows) < 0.3, np.nan, 1.0),
        }
    )
    y = (
        X["net income"].fillna(2)
        + X.town.cat.codes % 3
        + X["count"] * (X.code == 20)
        + X.gap.isna()
    )
    return X, (y + X.grade.cat.codes % 2 + rng.normal(size=rows)).to_numpy()


def hard_rows(model):
    """Return new rows, with many values on the thresholds and next to them."""
    X = table(1)[0]
    near = near_the_splits(model, model.encode(X), len(X))
    for j in (0, 2, 5):
        X.iloc[:, j] = near[:, j].clip(-1e30, 1e30)
    X.loc[:6, "count"] = [0, 1e-35, -1e-35, 1e-36, -1e-36, -1.0000000180025095e-35, np.nan]
    return X


def theirs(source, X):
    if not hasattr(source, "predict_proba"):
        return source.predict(X)
    shares = source.predict_proba(X)
    return shares[:, 1] if shares.shape[1] == 2 else shares


def xgb(**options):
    return xgboost.XGBRegressor(enable_categorical=True, **FEW | options)


def light(**options):
    return lightgbm.LGBMRegressor(**LIGHT | options)


def hist(**options):
    return HistGradientBoostingRegressor(max_iter=12, **options)


SOURCES = {
    "xgboost": (xgb(), "squared_error"),
    "xgboost one-hot": (xgb(max_cat_to_onehot=50), "squared_error"),
    "xgboost dart": (xgb(booster="dart", rate_drop=0.5), "squared_error"),
    "xgboost absolute": (xgb(objective="reg:absoluteerror"), "absolute_error"),
    "xgboost poisson": (xgb(objective="count:poisson"), "poisson"),
    "xgboost gamma": (xgb(objective="reg:gamma"), "gamma"),
    "xgboost tweedie": (xgb(objective="reg:tweedie", tweedie_variance_power=1.3), "tweedie"),
    "xgboost quantile": (xgb(objective="reg:quantileerror", quantile_alpha=0.9), "quantile"),
    "xgboost quantiles": (
        xgb(objective="reg:quantileerror", quantile_alpha=[0.4, 0.5, 0.55]),
        "foreign" if xgboost_before(3, 4) else "quantile",
    ),
    "xgboost pseudo-Huber": (xgb(objective="reg:pseudohubererror"), "foreign"),
    "xgboost log-odds": (xgb(objective="binary:logitraw"), "foreign"),
    "xgboost binary": (xgboost.XGBClassifier(enable_categorical=True, **FEW), "logistic"),
    "xgboost classes": (
        xgboost.XGBClassifier(enable_categorical=True, num_parallel_tree=2, subsample=0.7, **FEW),
        "softmax",
    ),
    "lightgbm": (light(), "squared_error"),
    "lightgbm no missing": (light(use_missing=False), "squared_error"),
    "lightgbm forest": (
        light(boosting_type="rf", subsample=0.5, subsample_freq=1),
        "squared_error",
    ),
    "lightgbm dart": (light(boosting_type="dart"), "squared_error"),
    "lightgbm lone leaves": (light(min_split_gain=1e9), "squared_error"),
    "lightgbm huber": (light(objective="huber"), "huber"),
    "lightgbm fair": (light(objective="fair"), "foreign"),
    "lightgbm quantile": (light(objective="quantile", alpha=0.2), "quantile"),
    "lightgbm poisson": (light(objective="poisson"), "poisson"),
    "lightgbm tweedie": (light(objective="tweedie"), "tweedie"),
    "lightgbm cross-entropy": (light(objective="cross_entropy"), "logistic"),
    "lightgbm sigmoid": (lightgbm.LGBMClassifier(sigmoid=0.7, **LIGHT), "logistic"),
    "lightgbm classes": (lightgbm.LGBMClassifier(**LIGHT), "softmax"),
    "sklearn": (hist(), "squared_error"),
    "sklearn gamma": (hist(loss="gamma"), "gamma"),
    "sklearn quantile": (hist(loss="quantile", quantile=0.9), "quantile"),
    "sklearn binary": (HistGradientBoostingClassifier(max_iter=12), "logistic"),
    "sklearn classes": (HistGradientBoostingClassifier(max_iter=12), "softmax"),
}


@pytest.mark.parametrize("name", SOURCES)
def test_predictions_match_the_source(name):
    (source, loss), (X, y) = SOURCES[name], table()
    y = labels_for("logistic" if "log-odds" in name else loss, y)
    if loss == "softmax" and "xgboost" not in name:
        y = np.array(["w", "x", "y", "z"])[y.astype(int)]
    model = mb.Model.from_json(mb.import_model(source.fit(X, y)).to_json())
    assert (model.loss.name, model.monotone) == (loss, (0,) * 6)
    assert model.classes == (tuple(source.classes_) if loss == "softmax" else None)
    rows, tolerance = hard_rows(model), 1e-5 if "xgboost" in name else 1e-12
    np.testing.assert_allclose(model.predict(rows), theirs(source, rows), tolerance, tolerance)
    assert np.array_equal(model.predict_one(rows.iloc[9].to_dict()), model.predict(rows)[9])


@pytest.mark.parametrize("source", [light(), hist()], ids=["lightgbm", "sklearn"])
def test_an_unseen_level_goes_where_the_source_sends_it(source):
    X, y = table()
    model = mb.import_model(source.fit(X, y))
    X["town"] = X.town.cat.rename_categories({"a": "new", ACCENTED[1]: "newer"})
    np.testing.assert_allclose(model.predict(X), source.predict(X), 1e-12, 1e-12)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "sklearn"])
def test_categories_as_codes_in_an_array(library):
    X, y = w_table()
    X[:, 2] = np.where(X[:, 3] < 0.1, np.nan, np.floor(12 * X[:, 2]))
    source = {
        "xgboost": xgb(feature_types=[*"qqcq"]),
        "lightgbm": light(),
        "sklearn": hist(categorical_features=[2]),
    }[library]
    source.fit(X, y, **{"categorical_feature": [2]} if library == "lightgbm" else {})
    model, X[:50, 2] = mb.import_model(source), 14
    assert model.feature_names is None
    np.testing.assert_allclose(model.predict(X), source.predict(X), atol=1e-5)


def test_pruned_nodes_are_left_out():
    X, y = w_table()
    source = xgboost.XGBRegressor(tree_method="exact", gamma=3, **FEW).fit(X, y)
    np.testing.assert_allclose(mb.import_model(source).predict(X), source.predict(X), atol=1e-5)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_xgboost_stops_where_the_object_that_saved_it_would(suffix, tmp_path):
    (X, y), path = table(), tmp_path / f"model.{suffix}"
    source = xgb(n_estimators=200, early_stopping_rounds=9).fit(
        X, y, eval_set=[table(1)], verbose=False
    )
    booster = source.get_booster()
    for own, expected in ((source, source.predict(X)), (booster, booster.inplace_predict(X))):
        own.save_model(path)
        for model in (mb.import_model(own), mb.import_model(path)):
            assert len(model.trees) == source.best_iteration + (1 if own is source else 10)
            np.testing.assert_allclose(model.predict(X), expected, atol=1e-4)


def test_a_lightgbm_file_after_early_stopping_and_an_editor(tmp_path):
    (X, y), path = table(), tmp_path / "model.txt"
    stop = {"eval_set": [table(1)], "callbacks": [lightgbm.early_stopping(5, verbose=False)]}
    source = light(n_estimators=300).fit(X, y, **stop)
    path.write_text(source.booster_.model_to_string(), "utf-8-sig", newline="\r\n")
    np.testing.assert_allclose(
        mb.import_model(str(path)).predict(X), source.predict(X), 1e-12, 1e-12
    )
    for damaged in (path.read_bytes()[:3000], b"", b"[]", b'{"learner": {}}', b"\xff\x00"):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="cannot import"):
            mb.import_model(path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (xgboost.XGBRegressor(booster="gblinear"), "gblinear"),
        (xgb(objective="survival:cox"), "survival:cox"),
        (xgb(objective="binary:hinge"), "binary:hinge"),
        (xgb(missing=-999), "-999"),
        (xgboost.XGBClassifier(multi_strategy="multi_output_tree", **FEW), "multi_output_tree"),
        (light(linear_tree=True), "linear_tree"),
        (light(reg_sqrt=True), "reg_sqrt"),
        (light(zero_as_missing=True), "zero_as_missing"),
        (lightgbm.LGBMClassifier(objective="multiclassova", **LIGHT), "multiclassova"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_represented_is_refused_by_name(source, message):
    X, y = w_table(rows=300)
    with pytest.raises(ValueError, match=message):
        mb.import_model(source.fit(X, labels_for("softmax", y)))


def test_labels_that_an_older_xgboost_cut_short_are_refused(tmp_path):
    X = pd.DataFrame({"town": pd.Categorical(["aø", "b", "cd"] * 9)})
    document = json.loads(xgb().fit(X, np.arange(27) % 3).get_booster().save_raw("json"))
    document["version"] = min(document["version"], [3, 3, 0])
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="not ASCII"):
        mb.import_model(tmp_path / "model.json")


def test_the_quantiles_of_an_older_xgboost_stay_unsorted(tmp_path):
    X, y = w_table()
    source = xgb(objective="reg:quantileerror", quantile_alpha=[0.49, 0.5]).fit(X, y)
    document = json.loads(source.get_booster().save_raw("json")) | {"version": [3, 2, 0]}
    (tmp_path / "model.json").write_text(json.dumps(document))
    model = mb.Model.from_json(mb.import_model(tmp_path / "model.json").to_json())
    np.testing.assert_allclose(model.predict(X), source.predict(X, output_margin=True), atol=1e-5)
    assert (np.diff(model.predict(X)) < 0).any()
    mb.report(model, X, y, tmp_path / "report.html", monotone={0: 1})


def test_other_things_are_refused():
    X, y = w_table(rows=100)
    with pytest.raises(ValueError, match="2 targets"):
        mb.import_model(xgb().fit(X, np.column_stack([y, y])))
    with pytest.raises(TypeError, match="not a Model"):
        mb.import_model(fit(X, y))
    with pytest.raises(ValueError, match="not fitted"):
        mb.import_model(hist())
    with pytest.raises(ValueError, match="lacks its loss"):
        fit(X, y, init_model=mb.import_model(light(objective="fair").fit(X, y)))


def test_the_verifier_catches_scikit_learn_and_clears_xgboost():
    X, y = w_table()
    source = HistGradientBoostingRegressor(
        "quantile", quantile=0.9, monotonic_cst=W_DIRECTIONS
    ).fit(X, y)
    report = mb.verify(mb.import_model(source), W_DIRECTIONS)
    for j, found in report.features.items():
        first, second = source.predict(found.witness)
        assert W_DIRECTIONS[j] * (second - first) < 0
    assert len(report.features) == 2
    kept = mb.import_model(xgb(monotone_constraints=tuple(W_DIRECTIONS)).fit(X, y))
    assert mb.verify(kept, W_DIRECTIONS).holds
    more = fit(X, y, monotone=W_DIRECTIONS, init_model=kept)
    assert mb.verify(mb.Model.from_json(more.to_json())).holds
    assert json.loads(kept.to_json())["source"] == "XGBoost"
