"""A value is the same value in whatever type, library or container it comes."""

import datetime as dt
import enum
import tracemalloc
from collections import namedtuple
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import monoboost as mb
from cases import fit

EFFECTS = [0, 10, 20]
IDS = [2**62 + 1, 2**62 + 2, 2**62 + 3]


def trained_on(levels, **options):
    """Return a model of one column whose three levels score 0, 10 and 20."""
    column = pd.Series(levels).repeat(300) if isinstance(levels, list) else levels
    options = {"categories": {"k": "unordered"}} | options
    return fit(pd.DataFrame({"k": column}), np.repeat(EFFECTS, 300), **options)


def assert_effects(predictions):
    np.testing.assert_allclose(predictions[:3], EFFECTS, atol=0.01)


NULLABLE = {
    "pandas": lambda values: pd.DataFrame({"k": pd.array(values, "Int64")}),
    "pandas on Arrow": lambda values: pd.DataFrame({"k": pd.array(values, "int64[pyarrow]")}),
    "polars": lambda values: pl.DataFrame({"k": values}),
    "polars Int128": lambda values: pl.DataFrame({"k": pl.Series(values, dtype=pl.Int128)}),
    "Arrow": lambda values: pa.table({"k": pa.array(values, pa.uint64())}),
    "decimals": lambda values: pa.table({"k": [v and Decimal(v) for v in values]}),
    "dict of lists": lambda values: {"k": [np.nan if v is None else v for v in values]},
}


@pytest.mark.parametrize("form", NULLABLE)
def test_a_null_beside_long_integers_changes_nothing(form):
    make = NULLABLE[form]
    assert_effects(trained_on(IDS).predict(make([*IDS, None])))
    X, y = make([*np.repeat(IDS, 300).tolist(), None]), [*np.repeat(EFFECTS, 300), 10]
    assert fit(X, y, categories={"k": "unordered"}).levels == {"k": tuple(IDS)}
    with pytest.raises(ValueError, match="one number in float64"):
        fit(X, y)


def test_long_integers_in_floats_are_refused_and_in_lists_are_kept():
    model = trained_on(IDS)
    assert_effects(model.predict([[k] for k in [*IDS, np.nan]]))
    for call in (
        lambda: model.predict(pd.DataFrame({"k": [*IDS, None]})),
        lambda: model.predict_one([float(IDS[0])]),
        lambda: trained_on([1e18, 2e18, 3e18]),
        lambda: trained_on([20_000_001, 20_000_003, 7]).predict(np.float32([[20_000_001]])),
    ):
        with pytest.raises(ValueError, match="cannot hold every integer"):
            call()


@pytest.mark.parametrize("trained", [np.float64, np.float32, lambda v: np.float32(v).astype(float)])
def test_levels_in_float32(trained):
    levels = [0.1, 0.2, 0.3]
    model, single = trained_on(trained(np.repeat(levels, 300))), np.float32(levels)
    for values in (levels, single, single.astype(float)):
        assert_effects(model.predict(pd.DataFrame({"k": values})))
        assert_effects(model.predict(pl.DataFrame({"k": values})))
        assert_effects([model.predict_one([value]) for value in values])


@pytest.mark.parametrize("served", [np.float16([0.3]), np.float16([0.3]).tolist(), [0.1 + 0.2]])
def test_a_level_with_a_rounding_error_is_refused(served):
    model = trained_on([0.1, 0.2, 0.3])
    with pytest.raises(ValueError, match=r"may be its level 0\.3"):
        model.predict(pd.DataFrame({"k": served}))
    assert np.isnan(model.encode([[0.31]])).all()


@pytest.mark.parametrize(
    "members",
    [
        enum.Enum("Plain", {"A": "a", "B": "b", "C": "c"}),
        enum.Enum("Text", {"A": "a", "B": "b", "C": "c"}, type=str),
        enum.Enum("Numbered", ["A", "B", "C"]),
    ],
)
def test_the_members_of_an_enum_are_their_values_or_names(members):
    served = pd.DataFrame({"k": pd.Series(list(members), dtype=object)})
    for levels in (list(members), [member.value for member in members], ["A", "B", "C"]):
        model = trained_on(pd.Series(levels, dtype=object).repeat(300))
        for X in (served, [[member] for member in members], {"k": list(members)}):
            assert_effects(model.predict(X))
        assert_effects([model.predict_one({"k": member}) for member in members])


def test_a_classifier_predicts_the_members_of_an_enum():
    status = enum.Enum("Status", {"BAD": "bad", "GOOD": "good"}, type=str)
    X, y = [[0], [1]] * 20, list(status) * 20
    assert mb.MonoBoostClassifier().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("rows", [1, 700])
def test_a_float32_on_a_fixed_edge_is_in_the_band_below(rows):
    x = np.repeat([0.6, 0.8, 0.9], 300)
    options = {"edges": {0: [0.6, 0.8]}, "categories": None}
    model, single = trained_on(x, **options), np.tile(np.float32([0.6, 0.8, 0.9]), rows)
    assert trained_on(np.float32(x), **options).to_json() == model.to_json()
    for X in (single[:, None], pd.DataFrame({"k": single}), pl.DataFrame({"k": single})):
        assert_effects(model.predict(X))
        assert_effects(mb.explain(model, X).values[:, 0] + 10)
    assert_effects([model.predict_one(single[k : k + 1]) for k in range(3)])
    assert_effects([model.predict_one({"k": value}) for value in single[:3]])
    assert model.predict_one([np.nextafter(0.8, 1)]) == pytest.approx(20, abs=0.01)
    for call in (model.predict, lambda X: model.predict_one(X[1]), model.encode):
        with pytest.raises(ValueError, match=r"its edge 0.[68] after a trip through float32"):
            call(single[:, None].astype(float))


def test_a_special_code_that_float32_cannot_hold_is_refused_in_every_form():
    model = trained_on(np.repeat([-99.9, 1, 2], 300), special=[-99.9], categories=None)
    single = np.float32([-99.9])
    for row in (single, list(single), single.tolist()):
        for call in (model.predict_one, lambda row: model.predict([row])):
            with pytest.raises(ValueError, match=r"special code -99\.9"):
                call(row)


@pytest.mark.parametrize(
    ("levels", "served"),
    [
        (["1", "2", "3"], "1.0"),
        (["1", "2", "3"], 1),
        (["01", "02", "03"], "1"),
        ([7, 8, 9], "7"),
        ([7, "b", "c"], "7"),
        (["7", "b", 5], 7),
        (["Oslo", "b", "c"], "Oslo."),
        (["Oslo", "b", "c"], '"Oslo"'),
        (["St. Louis", "b", "c"], "St Louis"),
        (["New York", "b", "c"], "new_york"),
        (["Zürich", "b", "c"], "Zurich"),
    ],
)
def test_what_may_be_another_spelling_is_refused(levels, served):
    model = trained_on(levels)
    for call in (model.predict_one, lambda row: model.predict(pd.DataFrame([row]))):
        with pytest.raises((ValueError, TypeError), match="column 'k'"):
            call({"k": served})


@pytest.mark.parametrize(
    ("levels", "served"),
    [
        (["A", "B", "C"], "A+"),
        (["A", "B", "C"], "A-"),
        (["<5", "b", "c"], ">5"),
        (["1.5", "b", "c"], "15"),
    ],
)
def test_a_sign_makes_another_label(levels, served):
    model = trained_on(levels)
    assert model.predict_one([served]) == model.predict_one([None])


def test_bytes_are_text():
    text, encoded = ["a", "ø", "c"], [b"a", "ø".encode(), b"c"]
    assert (
        trained_on(encoded, categories=None).to_json()
        == trained_on(text, categories=None).to_json()
    )
    model = trained_on(text)
    for X in (
        pd.DataFrame({"k": encoded}),
        pl.DataFrame({"k": encoded}),
        np.array(encoded)[:, None],
    ):
        assert_effects(model.predict(X))
    assert_effects([model.predict_one([label]) for label in encoded])


def test_bytes_that_version_1_stored_by_their_repr():
    assert_effects(trained_on(["b'a'", "b'b'", "b'c'"]).predict([[b"a"], [b"b"], [b"c"]]))


@pytest.mark.parametrize("categories", [None, {"k": "unordered"}])
def test_a_number_beside_its_own_text_is_refused(categories):
    with pytest.raises(ValueError, match="'7'"):
        fit(pd.DataFrame({"k": [7, "7", "a", "b", "c", "d"]}), range(6), categories=categories)


@pytest.mark.parametrize("ordered", [True, False])
def test_intervals_are_the_same_with_any_type_of_edge(ordered):
    ages = pd.Series(np.repeat([20, 40, 70], 300))
    bands = pd.cut(ages, [0, 30, 60, 99])
    model = trained_on(bands if ordered else bands.cat.as_unordered(), categories=None)
    assert_effects(
        model.predict(pd.DataFrame({"k": pd.cut([20, 40, 70], [0.0, 30.0, 60.0, 99.0])}))
    )
    with_nan = pd.DataFrame({"k": pd.cut([20, 40, 70, np.nan], [0, 30, 60, 99])})
    assert_effects([model.predict_one(row) for row in with_nan.to_dict("records")])


def test_dates_as_levels_and_as_iso_text():
    days = [dt.date(2020, 1, k) for k in (1, 2, 3)]
    for categories in (None, {"k": "unordered"}):
        model = trained_on(days, categories=categories)
        for form in (pd.Timestamp, str, lambda day: f"{day} 00:00:00", np.datetime64):
            assert_effects(model.predict(pd.DataFrame({"k": list(map(form, days))})))
            assert_effects([model.predict_one({"k": form(day)}) for day in days])


@pytest.mark.parametrize(
    "spell",
    [
        "R$ {:,}.50",
        "₹{}",
        "{} kr",
        "CAD {}.10",
        "{} km",
        "${}.2K",
        "{} m²",
        "{}h 30m",
        "{}°C",
        "{},5 zł",
    ],
)
def test_amounts_as_text_are_refused(spell):
    with pytest.raises(ValueError, match="column 'x' is text that mostly holds numbers"):
        fit(pd.DataFrame({"x": [spell.format(37 * k) for k in range(60)]}), range(60))


def test_times_of_day_as_text_are_refused():
    with pytest.raises(ValueError, match="column 'x' is text that mostly holds numbers"):
        fit(pd.DataFrame({"x": [f"{k // 4}:{k % 4 * 15:02}" for k in range(60)]}), range(60))


@pytest.mark.parametrize(
    "spell",
    [
        "Store {}".format,
        "ID-{:04}".format,
        "{}@example.com".format,
        "A{}B".format,
        lambda k: f"{k * 2654435761 % 2**32:08x}",
        lambda k: f"{1000 + k} {chr(65 + k % 26)}{chr(65 + k // 26)}",
        lambda k: f"{k % 5 * 12} months",
    ],
)
def test_names_with_digits_stay_labels(spell):
    labels = [spell(k) for k in range(150)]
    assert set(fit(pd.DataFrame({"x": labels}), range(150), n_estimators=1).levels["x"]) == set(
        labels
    )


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"annual income": rng.random(200), "debt": rng.random(200)})
    X["town"] = rng.choice(["Oslo", "Ayr"], 200)
    y = X["annual income"] - X.debt + (X.town == "Ayr")
    return X, y, fit(X, y, n_estimators=10)


def test_a_named_tuple_is_read_by_position_only_if_its_fields_agree(loans):
    X, y, model = loans
    for index in (True, False):
        assert model.predict_one(next(X.itertuples(index))) == model.predict(X)[0]
        assert (model.predict(list(X.itertuples(index))) == model.predict(X)).all()
    two_renamed = X.rename(columns={"debt": "total debt"})
    for own, row in (
        (model, next(X[["debt", "annual income", "town"]].itertuples(False))),
        (model, namedtuple("Row", "a debt town")(0.5, 0.5, "Ayr")),
        (fit(two_renamed, y, n_estimators=1), next(two_renamed.itertuples(False))),
    ):
        for call in (own.predict_one, lambda row, own=own: own.predict([row])):
            with pytest.raises(ValueError, match="no field 'annual income'"):
                call(row)


@pytest.mark.parametrize("form", ["records", "list", "series", "structured"])
def test_tables_that_need_no_library(loans, form):
    X, y, model = loans
    plain = X.to_records(index=False) if form == "structured" else X.to_dict(form)
    assert fit(plain, y, n_estimators=10).to_json() == model.to_json()
    assert (mb.explain(model, plain, plain).values == mb.explain(model, X, X).values).all()
    assert mb.reasons(model, plain, plain, top=1)["reason_1"][0] in (*X.columns, None)
    estimator = mb.MonoBoostRegressor(n_estimators=10).fit(plain, y, X_val=plain, y_val=y)
    assert estimator.feature_names_in_.tolist() == list(X)
    assert (estimator.predict(plain) == model.predict(X)).all()


def test_faults_in_such_tables_are_named(loans):
    X, _, model = loans
    rows = X[:2].to_dict("records")
    assert model.predict_one(X.to_records(index=False)[0]) == model.predict_one(rows[0])
    with pytest.raises(TypeError, match="For one row, use predict_one"):
        model.predict(rows[0])
    with pytest.raises(ValueError, match="column 'debt' has 1 rows"):
        model.predict(X[:2].to_dict("list") | {"debt": [1]})
    rows[1]["Debt"] = rows[1].pop("debt")
    with pytest.raises(ValueError, match="row 1 of X has no key 'debt'"):
        model.predict(rows)


@pytest.mark.parametrize("dtype", [object, "str", float, "category"])
def test_a_column_that_was_all_null_in_training_takes_anything(loans, dtype):
    X, y, _ = loans
    blank = X.assign(town=pd.Series([None] * len(X), dtype=dtype))
    model = mb.Model.from_json(fit(blank, y, n_estimators=5).to_json())
    expected = model.predict(blank)
    assert (model.predict(X) == expected).all()
    assert (model.predict(X.to_numpy()) == expected).all()
    assert model.predict_one(X.iloc[0].to_dict()) == expected[0]


def test_a_multiindex_column_goes_by_its_tuple(loans):
    X, y, _ = loans
    X = X.set_axis(
        pd.MultiIndex.from_tuples([("own", "income"), ("own", "debt"), ("home", "")]), axis=1
    )
    options = {
        "special": {("own", "debt"): [-7]},
        "interactions": [[("own", "debt"), ("home", "")]],
    }
    model = fit(X, y, monotone={("own", "debt"): -1}, n_estimators=5, **options)
    assert mb.Model.from_json(model.to_json()).monotone == (0, -1, 0)
    assert mb.curve(model, ("own", "debt"), X).mean[0] > 0
    assert model.predict_one(X.iloc[0].to_dict()) == model.predict(X)[0]


def test_a_chunked_arrow_dictionary_with_a_null_entry():
    chunks = [
        pa.DictionaryArray.from_arrays([0, 1], ["a", "b"]),
        pa.DictionaryArray.from_arrays([1, 0, None], [None, "c"]),
    ]
    model = trained_on([*"abc"])
    found = model.predict(pa.table({"k": pa.chunked_array(chunks)}))
    assert found.tolist() == model.predict([[label] for label in [*"abc", None, None]]).tolist()


@pytest.mark.resources
def test_sparse_pandas_columns_take_memory_for_their_non_zeros():
    rng = np.random.default_rng(0)
    X = pd.get_dummies(rng.integers(1000, size=10_000), sparse=True, dtype=float).add_prefix("d")
    X = X.assign(x=rng.random(10_000), town=rng.choice(["Oslo", "Ayr", None], 10_000))
    y, options = X.x + (X.town == "Ayr") + 5 * X.d7.to_numpy(), {"n_estimators": 3}
    tracemalloc.start()
    model = fit(X, y, **options)
    found = model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # dense, it is 80 MB
    dense = X.astype(dict.fromkeys(X.columns[:-2], float))
    assert model.to_json() == fit(dense, y, **options).to_json()
    assert (found == model.predict(dense)).all()
