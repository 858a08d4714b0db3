"""Which of two classes is the positive one is decided once, kept and shown."""

import io
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import monoboost as mb
from cases import W_DIRECTIONS, fit, w_table

X, REAL = w_table(rows=1000)
HIGH = REAL > 0.5
FEW = {"monotone": W_DIRECTIONS, "n_estimators": 20}
EXPECTED = fit(X, HIGH, loss="logistic", **FEW).predict(X)


def named(high, low):
    return np.where(HIGH, high, low)


@pytest.mark.parametrize("labels", [("yes", "no"), ("Bad", "Good"), (1, 2), (0, 1), (False, True)])
@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pl.Series, pd.Categorical, list])
def test_train_takes_any_two_labels_with_positive(labels, wrap):
    y = wrap(named(*labels))
    model = fit(X, y, None, mb.Validation(X, y), loss="logistic", positive=labels[0], **FEW)
    for own in (model, mb.Model.from_json(model.to_json()), pickle.loads(pickle.dumps(model))):
        assert own.positive == labels[0]
        assert (own.predict(X) == EXPECTED).all()


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (named("yes", "no"), {}, r"classes 'no' and 'yes'.*positive='yes'"),
        (named(2, 1), {}, "set positive"),
        (named("yes", "no"), {"positive": "Yes"}, "positive is 'Yes'.*Did you mean 'yes'"),
        (named("Y", ""), {"positive": "Y"}, "y is missing"),
        (HIGH, {"positive": 1, "loss": "poisson"}, "the poisson loss has none"),
        (np.arange(1000) % 3, {"positive": 1, "loss": "ordinal"}, "one of two classes"),
        (np.arange(1000) % 3, {"positive": 1}, "takes two"),
    ],
)
def test_what_leaves_it_unclear_is_refused(y, options, message):
    with pytest.raises(ValueError, match=message):
        fit(X, y, **{"loss": "logistic"} | options)


@pytest.mark.parametrize("loss", ["logistic", "ordinal"])
def test_an_ordered_type_decides(loss):
    y = pd.Series(pd.Categorical(named("high", "low"), ["low", "high"], ordered=True))
    classifier = mb.MonoBoostClassifier(loss=loss, **FEW).fit(X, y, X_val=X, y_val=y)
    assert classifier.classes_.tolist() == ["high", "low"]
    assert classifier.model_.positive == fit(X, y, loss=loss, **FEW).positive == "high"
    assert roc_auc_score(HIGH, classifier.predict_proba(X)[:, 0]) > 0.9
    assert roc_auc_score(y, classifier.decision_function(X)) > 0.9
    assert classifier.score(X, y) == np.mean(classifier.predict(X) == y) > 0.8


@pytest.mark.parametrize("loss", ["logistic", "ordinal"])
@pytest.mark.parametrize("labels", [("Bad", "Good"), (1, 2)])
def test_the_label_that_sorts_last_is_refused_where_the_data_favour_the_other(loss, labels):
    y, (first, last) = named(*labels), labels
    with pytest.raises(ValueError, match=f"Set positive={first!r} if"):
        mb.MonoBoostClassifier(loss=loss, **FEW).fit(X, y)
    meant = mb.MonoBoostClassifier(loss=loss, positive=first, **FEW).fit(X, y)
    assert roc_auc_score(HIGH, meant.predict_proba(X)[:, 0]) > 0.9
    with pytest.warns(mb.FitWarning, match="slope against"):
        mb.MonoBoostClassifier(loss=loss, positive=last, **FEW).fit(X, y)


def test_it_stands_where_the_data_agree_and_for_0_and_1():
    with warnings.catch_warnings(action="error"):
        agreeing = mb.MonoBoostClassifier(**FEW).fit(X, named("repaid", "defaulted"))
    assert agreeing.model_.positive == "repaid"
    assert (agreeing.predict_proba(X)[:, 1] == EXPECTED).all()
    for y in (~HIGH, 1 - HIGH):
        with pytest.warns(mb.FitWarning, match="slope against"):
            assert mb.MonoBoostClassifier(**FEW).fit(X, y).model_.positive == 1


def test_verify_the_report_and_onnx_show_it():
    y, page = named("<Bad>", "Good"), io.StringIO()
    model = fit(X, y, loss="logistic", positive="<Bad>", **FEW)
    mb.report(model, X, y, page)
    assert "about the probability of '<Bad>'" in str(mb.verify(model))
    assert "<th>Positive class</th><td>&lt;Bad&gt;</td>" in page.getvalue()
    assert f"<th>AUC</th><td>{roc_auc_score(HIGH, EXPECTED):.6g}</td>" in page.getvalue()
    assert {own.key: own.value for own in mb.to_onnx(model).metadata_props}["positive"] == '"<Bad>"'


def test_a_continued_fit_and_autofit_keep_it():
    y, params = named("Bad", "Good"), mb.Params(loss="logistic", positive="Bad", **FEW)
    first = mb.MonoBoostClassifier(positive="Bad", **FEW).fit(X, y)
    more = mb.MonoBoostClassifier(n_estimators=5).fit(X, y, init_model=first)
    for model in (more.model_, mb.train(X, y, init_model=first), mb.autofit(X, y, params, folds=2)):
        assert model.positive == "Bad"
        assert roc_auc_score(HIGH, model.predict(X)) > 0.9
    with pytest.raises(ValueError, match="init_model has 'Bad'"):
        fit(X, y, positive="Good", init_model=first)


def test_blank_text_is_no_class():
    with pytest.raises(ValueError, match="y is missing"):
        mb.MonoBoostClassifier().fit(X, named("Y", ""))


@pytest.mark.parametrize("loss", [None, "ordinal"])
@pytest.mark.parametrize("bins", [2, 3])
def test_a_classifier_takes_intervals_and_integers_as_objects(loss, bins):
    bands = pd.cut(pd.Series(REAL), bins)
    expected = mb.MonoBoostClassifier(loss=loss, n_estimators=5).fit(X, bands.cat.codes).predict(X)
    for y, classes in (
        (bands, bands.cat.categories),
        (bands.cat.codes.astype(object), range(bins)),
    ):
        classifier = mb.MonoBoostClassifier(loss=loss, n_estimators=5).fit(X, y)
        assert classifier.predict(X).tolist() == [classes[k] for k in expected]
        assert classifier.score(X, y) == np.mean(expected == bands.cat.codes)


def test_a_listed_grade_that_only_the_validation_rows_hold():
    grades = ["C", "B", "A", "never"]
    y = pd.Series(pd.Categorical.from_codes(HIGH * 1, grades, ordered=True))
    y_val = y.mask(REAL > 2, "A")
    model = fit(X, y, None, mb.Validation(X, y_val), loss="ordinal", **FEW)
    classifier = mb.MonoBoostClassifier(loss="ordinal", **FEW).fit(X, y, X_val=X, y_val=y_val)
    assert model.classes == classifier.model_.classes == ("C", "B", "A")
    assert classifier.classes_.tolist() == ["A", "B", "C"]
    assert np.isfinite(model.history).all()
