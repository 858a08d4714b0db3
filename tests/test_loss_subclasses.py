"""A subclass of a built-in loss changes the method that it overrides, and nothing else."""

import io
import pickle
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import monoboost as mb
from cases import W_DIRECTIONS, fit, labels_for, w_table

PARENTS = [
    (mb.SquaredError, ()),
    (mb.AbsoluteError, ()),
    (mb.Huber, ()),
    (mb.Quantile, (0.8,)),
    (mb.Poisson, ()),
    (mb.Gamma, ()),
    (mb.Tweedie, (1.5,)),
    (mb.Logistic, ()),
]


class Weighted(mb.Logistic):
    """Counts each event `factor` times."""

    def __init__(self, factor):
        self.factor = factor

    def grad_hess(self, y, raw):
        weight = np.where(y == 1, self.factor, 1.0)
        grad, hess = super().grad_hess(y, raw)
        return weight * grad, weight * hess


@pytest.mark.parametrize("method", ["init_score", "grad_hess", "metric", "validate", "loss_params"])
@pytest.mark.parametrize(("parent", "arguments"), PARENTS)
def test_an_override_that_calls_its_parent_changes_nothing(parent, arguments, method):
    def passed_on(self, *given):
        return getattr(parent, method)(self, *given)

    child = type("Child", (parent,), {method: passed_on})
    X, y = w_table(rows=600)
    y = labels_for(parent(*arguments), y)
    options = {"monotone": W_DIRECTIONS, "n_estimators": 10, "max_depth": 2}
    if parent in (mb.Poisson, mb.Gamma, mb.Tweedie):
        y = y * 1000
    expected = fit(X, y, loss=parent(*arguments), **options).predict(X)
    found = fit(X, y, loss=child(*arguments), **options).predict(X)
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_a_subclass_is_never_saved_as_its_parent():
    X, y = w_table(rows=300)
    model = fit(X, y > y.mean(), loss=Weighted(3), n_estimators=3)
    with pytest.raises(ValueError, match=r"unknown loss 'Weighted'.*register_loss"):
        mb.Model.from_json(model.to_json())
    assert pickle.loads(pickle.dumps(model)).loss.factor == 3


def test_instances_of_a_subclass_differ():
    assert Weighted(1) != Weighted(3)
    assert Weighted(1) != mb.Logistic()
    assert mb.Params(loss=Weighted(1)) != mb.Params(loss=Weighted(3))


def test_a_subclass_that_is_a_dataclass_compares_by_its_fields():
    @dataclass(frozen=True)
    class Focal(mb.Logistic):
        gamma: float

    assert Focal(2) == Focal(2) != Focal(3)


def test_a_continued_fit_uses_the_custom_loss_that_is_passed():
    X, y = w_table(rows=300)
    events = y > y.mean()
    first = fit(X, events, loss=Weighted(1), n_estimators=2)
    continued = fit(X, events, loss=Weighted(20), init_model=first, n_estimators=5)
    assert continued.loss.factor == 20
    assert continued.predict(X).mean() > first.predict(X).mean() + 0.05


def test_an_overridden_metric_does_not_keep_its_parents_name():
    class ErrorRate(mb.Logistic):
        def metric(self, y, raw, weight):
            return np.average((raw > 0) != y, weights=weight)

    X, y = w_table(rows=300)
    page = io.StringIO()
    mb.report(fit(X, y > y.mean(), loss=ErrorRate(), n_estimators=3), X, y > y.mean(), page)
    assert "custom metric" in page.getvalue()
    assert "log loss" not in page.getvalue()


PACKAGE = Path(__file__).parent.parent / "monoboost"


@pytest.mark.skipif(not PACKAGE.exists(), reason="needs the source tree")
def test_no_code_outside_the_losses_asks_for_the_class_of_one():
    losses = "".join(path.read_text("utf-8") for path in (PACKAGE / "_losses").glob("*.py"))
    classes = set(re.findall(r"^class (\w+)\(", losses, re.MULTILINE)) - {"Loss"}
    assert {"Logistic", "LogLink", "Pinball"} <= classes
    question = re.compile(rf"(isinstance|issubclass)\(.*\b({'|'.join(classes)})\b")
    outside = (path for path in PACKAGE.rglob("*.py") if path.parent.name != "_losses")
    assert [path for path in outside if question.search(path.read_text("utf-8"))] == []
