"""The plots and the report."""

import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss, mean_poisson_deviance, roc_auc_score

import monoboost as mb
from cases import N_LOSSES, fit, random_fit, w_table
from monoboost import plot

HOSTILE = ['<script>document.title="run"</script>', '"><img src=x>', r"$\nosuch{$", "{{ 7 * 7 }}"]


def drawn(function, *args, **options):
    ax = Figure().subplots()
    assert function(*args, ax=ax, **options) is ax
    ax.figure.draw_without_rendering()
    return ax


@pytest.mark.parametrize("seed", range(N_LOSSES))
def test_every_picture_of_every_kind_of_model(seed):
    X, y, weight, options = random_fit(seed, rows=300, validation_fraction=0.2)
    model = fit(X, y, weight, **options)
    for j in range(X.shape[1]):
        assert "missing" in [
            own.get_text() for own in drawn(plot.curve, model, j, X).get_xticklabels()
        ]
    assert drawn(plot.history, model).lines[0].get_ydata().tolist() == list(model.history)
    assert sum(bar.get_width() for bar in drawn(plot.importance, model).patches) in (
        0,
        pytest.approx(100),
    )
    assert drawn(plot.calibration, model, X, y, weight=weight, group=options.get("group")).lines
    assert len(drawn(plot.tree, model, depth=8).texts) > min(len(model.trees[0].nodes), 9)
    bars = drawn(plot.waterfall, model, X, 5, top=2, output=0).patches
    end = np.ravel(model.predict_one(X[5], raw=True))[0]
    assert bars[-1].get_x() + bars[-1].get_width() == pytest.approx(end)


def test_calibration_draws_rates_in_groups_of_equal_exposure():
    x, exposure = np.repeat([0.0, 1], [300, 100])[:, None], np.repeat([1.0, 3], [300, 100])
    model = fit(x, exposure * (1 + x[:, 0]), loss="poisson", exposure=exposure, n_estimators=300)
    line = drawn(plot.calibration, model, x, 5 * exposure, exposure=exposure).lines[0]
    np.testing.assert_allclose(line.get_xydata(), [[1, 5], [2, 5]], rtol=1e-6)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts += [data.strip()] if data.strip() else []

    def after(self, text):
        return self.texts[self.texts.index(text) + 1]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    X, y = w_table(rows=500)
    table, path = (
        pd.DataFrame(X, columns=HOSTILE),
        tmp_path_factory.mktemp("report") / "report.html",
    )
    table[HOSTILE[3]] = np.array(HOSTILE)[(4 * X[:, 3]).astype(int)]
    labels = np.where(y > 0.5, "yes", "no")
    classifier = mb.MonoBoostClassifier(monotone=[1, -1, 1, 0], n_estimators=9).fit(table, labels)
    mb.report(classifier, table, labels, path, title=HOSTILE[0])
    return path, classifier, labels, classifier.predict_proba(table)[:, 1]


def test_the_report_is_right_self_contained_and_keeps_names_as_text(hostile):
    path, classifier, labels, shares = hostile
    page = Page(path.read_text("utf-8"))
    assert {*HOSTILE, classifier.model_.sha256, "Every direction holds, for all inputs."} <= set(
        page.texts
    )
    assert float(page.after("AUC")) == pytest.approx(roc_auc_score(labels, shares), rel=1e-5)
    assert float(page.after("log loss")) == pytest.approx(log_loss(labels, shares), rel=1e-5)
    assert not {tag for tag, _ in page.tags} & {"script", "link", "a", "iframe"}
    assert [own["src"][:15] for tag, own in page.tags if tag == "img"] == ["data:image/png;"] * 5


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_runs_nothing_in_the_report(hostile, tmp_path):
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}", "--dump-dom", hostile[0].as_uri()]
    plain = os.environ | {"LD_PRELOAD": ""}  # under a sanitizer's runtime, the browser hangs
    dom = subprocess.run(
        command, env=plain, capture_output=True, text=True, timeout=120, check=True
    ).stdout
    assert (
        Page(re.search("<title>.*</title>", dom)[0]).texts[0].startswith(("<script>", "&lt;script"))
    )
    assert [tag for tag, _ in Page(dom).tags].count("img") == 5


def test_a_report_on_an_imported_model_shows_its_witness(tmp_path):
    X, y = w_table(rows=500)
    source = HistGradientBoostingRegressor("poisson", max_iter=20).fit(X, np.exp(y))
    mb.report(mb.import_model(source), X, np.exp(y), tmp_path / "r.html", monotone={0: 1})
    page = Page((tmp_path / "r.html").read_text("utf-8"))
    assert {"violated", "Two rows that break 0", "scikit-learn"} <= set(page.texts)
    assert float(page.after("mean deviance")) == pytest.approx(
        mean_poisson_deviance(np.exp(y), source.predict(X)), rel=1e-5
    )


@pytest.mark.parametrize("seed", [4, 8, 10, 11, 12, 13])
def test_a_report_under_other_losses(seed, tmp_path):
    X, y, weight, options = random_fit(seed, rows=100, validation_fraction=0.2)
    model = fit(X, y, weight, **options)
    mb.report(model, X, y, tmp_path / "r.html", weight=weight, group=options.get("group"))
    pictures = [tag for tag, _ in Page((tmp_path / "r.html").read_text("utf-8")).tags].count("img")
    assert pictures == 3 + np.count_nonzero(model.monotone)


def test_a_models_repr_says_what_it_is():
    table = pd.DataFrame({"income": [1, 2], "years": [1, 2]})
    model = fit(table, [0, 1], loss="poisson", exposure="years", monotone=[-1], n_estimators=2)
    assert "2 trees, poisson, 1 features, 1 constrained (income -1), with an exposure" in repr(
        model
    )
