"""Models of XGBoost, LightGBM and scikit-learn, against their own predictions."""

import json
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse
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


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "lightgbm file", "sklearn"])
def test_verify_checks_the_sources_own_constraints(library, tmp_path):
    X, y = w_table()
    X = pd.DataFrame(X, columns=[*"abcd"])
    source = {
        "xgboost": xgb(monotone_constraints={"a": 1, "b": -1}),
        "sklearn": hist(loss="quantile", quantile=0.9, monotonic_cst={"a": 1, "b": -1}),
    }.get(library, light(monotone_constraints=W_DIRECTIONS))
    source.fit(X, y)
    if library == "lightgbm file":
        source.booster_.save_model(source := tmp_path / "model.txt")
    report = mb.verify(mb.Model.from_json(mb.import_model(source).to_json()))
    assert {name: own.direction for name, own in report.features.items()} == {"a": 1, "b": -1}
    assert report.holds == (library != "sklearn")
    with pytest.raises(ValueError, match=r"nothing to verify.*LightGBM.*Pass the directions"):
        mb.verify(mb.import_model(light().fit(X, y)))


@pytest.mark.parametrize("make", [xgb, light, hist])
@pytest.mark.parametrize("code", [-7, 999])
def test_verify_takes_special_codes_that_the_source_read_as_numbers(make, code):
    months = np.repeat([code, 1, 10, 30], 200)[:, None]
    never = 0 if code < 0 else 9

    def imported(*risks):
        return mb.import_model(make().fit(months, np.repeat([never, *risks], 200)))

    falling = imported(3, 2, 1)
    witness = mb.verify(falling, [-1]).features[0].witness
    assert all(value.is_integer() for [value] in witness)
    report = mb.verify(falling, [-1], special=[code])
    assert report.holds
    assert report.model_hash == falling.sha256
    assert "for all inputs." not in str(report)
    assert "were left out" in report.features[0].reason
    for rising in (imported(2, 3, 1), imported(3, 1, 2), imported(0, 3, 1), imported(3, 1, 9)):
        lower, upper = mb.verify(rising, [-1], special={0: [code]}).features[0].witness
        assert 1 <= lower[0] < upper[0] < 999


def test_a_code_that_the_data_never_held_hides_no_violation():
    X = np.random.default_rng(0).random((500, 1))
    for edge in (0.1, 0.9):
        model = mb.import_model(hist().fit(X, X[:, 0] - 2 * (X[:, 0] > edge)))
        assert not mb.verify(model, [1], special=[-7, 999]).holds


def test_a_classifiers_positive_class_is_kept():
    X, y = w_table(rows=300)
    labels = np.where(y > 0.5, "Bad", "Good")
    for source in (lightgbm.LGBMClassifier(**LIGHT), HistGradientBoostingClassifier(max_iter=3)):
        assert mb.import_model(source.fit(X, labels)).positive == "Good"


def with_version(ubj, version):
    """Return a .ubj file as another release would have stamped it."""
    head, _, _ = ubj.rpartition(b"version")
    return head + b"version[#L" + (3).to_bytes(8) + b"".join(b"i%c" % n for n in version) + b"}"


def test_a_ubj_file_keeps_its_own_version(tmp_path):
    (X, y), path = w_table(), tmp_path / "model.ubj"
    source = xgb(objective="reg:quantileerror", quantile_alpha=[0.49, 0.5]).fit(X, y).get_booster()
    for version, loss in (((3, 0, 0), "foreign"), ((3, 4, 0), "quantile")):
        path.write_bytes(with_version(bytes(source.save_raw("ubj")), version))
        twin = json.loads(source.save_raw("json")) | {"version": version}
        (tmp_path / "model.json").write_text(json.dumps(twin))
        model = mb.import_model(path)
        assert model.loss.name == loss
        assert (model.predict(X) == mb.import_model(tmp_path / "model.json").predict(X)).all()
    towns = pd.DataFrame({"town": pd.Categorical(["aø", "b", "cd"] * 9)})
    source = xgb().fit(towns, np.arange(27) % 3).get_booster()
    path.write_bytes(with_version(bytes(source.save_raw("ubj")), (3, 2, 0)))
    with pytest.raises(ValueError, match="not ASCII"):
        mb.import_model(path)
    for size in range(2, len(whole := path.read_bytes()), 97):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="cannot import"):
            mb.import_model(path)


def test_an_xgboost_model_refuses_a_sparse_matrix():
    X, y = w_table(rows=300)
    matrix = sparse.csr_matrix(X * (X > 0.5))
    model = mb.import_model(xgb().fit(matrix, y))
    for call in (
        lambda: model.predict(matrix),
        lambda: model.predict_one(matrix[0]),
        lambda: mb.explain(model, matrix),
        lambda: mb.curve(model, 0, matrix),
        lambda: fit(matrix, y, init_model=model),
    ):
        with pytest.raises(ValueError, match="reads an absent entry as missing"):
            call()


OLD = Path(__file__).parent / "models" / "xgboost-1.7"


@pytest.mark.parametrize("name", ["stopped.json", "stopped.ubj", "classes.json"])
def test_files_of_xgboost_1_7_estimators(name):
    kept = json.loads((OLD / "predictions.json").read_text())
    model = mb.import_model(OLD / name)
    np.testing.assert_allclose(model.predict(kept["rows"]), kept[name.split(".")[0]], atol=1e-5)
    if name != "classes.json":
        assert list(mb.verify(model).features) == [0, 1]


def test_what_older_xgboosts_saved_otherwise_is_refused_with_its_cure():
    with pytest.raises(ValueError, match="reads -999 as missing"):
        mb.import_model(OLD / "missing.json")
    with pytest.raises(ValueError, match=r"old binary format.*save it as JSON"):
        mb.import_model(OLD / "legacy.bin")
    model = mb.import_model(OLD / "categories.json")
    table = pd.DataFrame({"town": pd.Categorical([*"abc", None])})
    with pytest.raises(TypeError, match=r"\.cat\.codes"):
        model.predict(table)
    codes = table.assign(town=table.town.cat.codes.where(table.town.notna()))
    expected = json.loads((OLD / "predictions.json").read_text())["categories"]
    np.testing.assert_allclose(model.predict(codes), expected, atol=1e-5)


@pytest.mark.parametrize("unused", [1, 5])
@pytest.mark.parametrize("columns", [["grade", "count"], ["count", "grade"]])
def test_an_ordered_column_of_lightgbms_beside_integers_must_be_named(unused, columns):
    rng, levels = np.random.default_rng(0), [1, 2, 3, 4, 5]
    grade = pd.Categorical(rng.choice(np.setdiff1d(levels, unused), 500), levels, ordered=True)
    X = pd.DataFrame({"grade": grade, "count": rng.integers(5, size=500)})[columns]
    source = light().fit(X, X.grade.astype(int) - X["count"])
    with pytest.raises(ValueError, match="categorical="):
        mb.import_model(source)
    model = mb.import_model(source, categorical=X.select_dtypes("category").columns)
    np.testing.assert_allclose(model.predict(X.to_numpy()), source.predict(X), atol=1e-12)
    with pytest.raises(ValueError, match="must name the 1 columns"):
        mb.import_model(source, categorical=columns)
