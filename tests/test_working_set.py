"""Growing on a sample of the rows keeps every promise, and loses little."""

import numpy as np
import pytest
from scipy import sparse

import monoboost as mb
from cases import (
    N_LOSSES,
    W_DIRECTIONS,
    Exponential,
    fit,
    labels_for,
    random_fit,
    run_python,
    violations,
    w_table,
)

UNSAMPLED = (4, 5, 13)  # in `random_fit`: the two custom losses, and ranking
SEEDS = [seed for seed in range(4 * N_LOSSES) if seed % N_LOSSES not in UNSAMPLED]


def sampled_fit(seed, **fixed):
    """Return random data and options under which working sets are drawn, several times."""
    X, y, weight, options = random_fit(seed, rows=3000, working_rows=500, **fixed)
    if options["refit"] == 0:
        options["refit"] = None
    return X, y, weight, options


def loss_on(model, X, y):
    return model.loss.metric(y, model.predict(X, raw=True), None)


def leaf_of_each_row(tree, X):
    leaves = np.zeros(len(X), int)
    for position, node in enumerate(tree.nodes):
        if not node.leaf:
            is_here = leaves == position
            goes_left = X[is_here, node.feature] <= node.threshold
            leaves[is_here] = np.where(goes_left, node.left, node.right)
    return leaves


@pytest.mark.parametrize("seed", SEEDS)
def test_the_guarantee_holds(seed):
    X, y, weight, options = sampled_fit(seed)
    model = fit(X, y, weight, **options)
    assert violations(model, X, options["monotone"]) == 0
    assert mb.Model.from_json(model.to_json()).params == model.params


@pytest.mark.usefixtures("many_cores")
@pytest.mark.parametrize("seed", SEEDS)
def test_any_row_order_threads_and_sparsity_give_one_model(seed):
    X, y, weight, options = sampled_fit(seed, validation_fraction=0, early_stopping_rounds=None)
    X[np.random.default_rng(seed).random(X.shape) < np.linspace(0, 0.9, X.shape[1])] = 0
    X[1500:2000] = X[0]  # copies, some with equal labels too
    y[1500:1900] = y[0]
    order = np.random.default_rng(seed).permutation(len(y))
    shuffled = X[order], y[order], None if weight is None else weight[order]
    expected = fit(X, y, weight, n_jobs=1, **options).to_json()
    assert fit(*shuffled, n_jobs=3, **options).to_json() == expected
    assert fit(sparse.csr_array(X), y, weight, n_jobs=2, **options).to_json() == expected


def test_any_instruction_set():
    code = f"""
import hashlib
from cases import fit, random_fit
digest = hashlib.sha256()
for seed in {SEEDS[:22]}:
    X, y, weight, options = random_fit(seed, rows=3000, working_rows=500, refit=None)
    digest.update(fit(X, y, weight, **options).to_json().encode())
print(digest.hexdigest())
"""
    assert len({run_python(code, MONOBOOST_ISA=isa) for isa in ("baseline", "v3", "v4")}) == 1


def test_only_large_tables_are_sampled_by_default():
    def is_sampled(rows, **options):
        X, y = w_table(rows=rows)
        options = {"monotone": W_DIRECTIONS, "n_estimators": 10} | options
        return fit(X, y, **options).trees != fit(X, y, **options | {"working_rows": "all"}).trees

    assert not is_sampled(40_000)
    assert is_sampled(45_000)
    assert not is_sampled(45_000, refit=0)
    assert not is_sampled(45_000, n_estimators=9)
    assert not is_sampled(45_000, tree_method="exact")
    assert not is_sampled(45_000, min_child_weight=200)
    assert is_sampled(1000, working_rows=999)
    assert not is_sampled(1000, working_rows=1000)


def test_the_seed_decides_the_draw():
    X, y = w_table()
    first, again, other = (fit(X, y, working_rows=300, random_state=seed) for seed in (1, 1, 2))
    assert first.trees == again.trees != other.trees


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"refit": 0}, "plain boosting"),
        ({"loss": Exponential()}, "custom loss"),
        ({"loss": "ranking", "group": np.arange(2000) // 10}, "a query's rows"),
    ],
)
def test_a_fit_that_cannot_sample_says_so_and_uses_every_row(options, reason):
    X, y = w_table()
    y = labels_for("logistic", y)
    with pytest.warns(mb.FitWarning, match=f"working_rows has no effect, since .*{reason}"):
        model = fit(X, y, working_rows=500, n_estimators=3, **options)
    assert model.trees == fit(X, y, working_rows="all", n_estimators=3, **options).trees


@pytest.mark.parametrize("value", [99, 0, -1, 0.5, True, "auto"])
def test_a_bad_working_rows_is_refused(value):
    with pytest.raises((TypeError, ValueError), match="working_rows must be"):
        mb.Params(working_rows=value)


@pytest.mark.parametrize("least", [3, 40])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_leaf_holds_min_child_weight_of_the_training_rows(least, weighted):
    X, y = w_table(rows=8000)
    y[::200] += 30  # outliers, which a tree would like to have alone
    weight = np.random.default_rng(0).uniform(1, 2, len(y)) if weighted else np.ones(len(y))
    model = fit(X, y, weight, working_rows=800, min_child_weight=least, n_estimators=30)
    for tree in model.trees:
        sums = np.bincount(leaf_of_each_row(tree, X), weight, len(tree.nodes))
        assert min(sums[k] for k, node in enumerate(tree.nodes) if node.leaf) >= least
    assert np.mean([len(tree.nodes) for tree in model.trees]) > 15


def test_every_leaf_holds_min_child_weight_of_logistic_hessians():
    X, y = w_table(rows=20_000)
    y = (y > np.quantile(y, 0.98)) * 1.0
    [tree] = fit(X, y, loss="logistic", working_rows=2000, min_child_weight=2, n_estimators=1).trees
    counts = np.bincount(leaf_of_each_row(tree, X))
    assert counts[counts > 0].min() * 0.02 * 0.98 >= 2
    assert len(tree.nodes) > 5


@pytest.mark.parametrize(("label", "weight"), [(1e150, 1.5), (1e-150, 1.5), (1, 1.5e200)])
def test_any_scale_of_labels_and_weights_is_sampled_as_well(label, weight):
    X, y = w_table(rows=6000)
    options = {"working_rows": 1500, "n_estimators": 30}
    model = fit(X, label * y, np.full(len(y), weight), **options)
    error = np.std(model.predict(X) / label - y)
    assert error == pytest.approx(np.std(fit(X, y, **options).predict(X) - y), rel=0.03)


def test_subsample_stays_a_share_of_the_whole_table():
    X, y = w_table(rows=20_000)
    order = np.random.default_rng(0).permutation(len(y))
    options = {"working_rows": 4000, "n_estimators": 12}
    assert fit(X, y, subsample=0.5, **options).trees == fit(X, y, **options).trees
    thinned = fit(X, y, subsample=0.1, **options)
    # Half of the set, whose weights stand for the whole table.
    np.testing.assert_allclose([tree.nodes[0].cover for tree in thinned.trees], 10_000, rtol=0.1)
    assert fit(X[order], y[order], subsample=0.1, **options).trees == thinned.trees


def test_cover_estimates_that_of_all_the_rows():
    X, y = w_table(rows=20_000)
    model = fit(X, y, working_rows=4000, n_estimators=30)
    np.testing.assert_allclose([tree.nodes[0].cover for tree in model.trees], 20_000, rtol=0.06)


def test_a_table_of_few_distinct_rows_is_fitted_as_well_as_on_all():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(60_000, 2)).astype(float)
    y = (rng.random(len(X)) < 0.1 + 0.1 * X[:, 0] * X[:, 1]) * 1.0
    options = {"loss": "logistic", "monotone": [1, 1]}
    sampled = fit(X, y, working_rows=2000, **options).predict(X)
    whole = fit(X, y, working_rows="all", **options).predict(X)
    np.testing.assert_allclose(sampled, whole, atol=4e-3)


def rare_case(kind, rows):
    """Return X, y and the options of a table that a careless sample would get wrong."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 5))
    signal = 0.5 * X[:, 0] + 0.4 * np.tanh(X[:, 1]) + 0.3 * X[:, 2] * X[:, 3]
    noise = rng.standard_normal(rows)
    if kind == "rare positives":
        return X, (rng.random(rows) < 6e-4 * np.exp(1.3 * signal)) * 1.0, {"loss": "logistic"}
    if kind == "rare levels":
        X[:, 4] = np.minimum(rng.zipf(1.3, rows), 1000) - 1
        effects = rng.standard_normal(1000)[X[:, 4].astype(int)]
        return X, signal + effects + noise, {"categories": {4: "unordered"}}
    if kind == "heavy tails":
        return X, signal + rng.standard_t(2.5, rows), {}
    if kind == "mostly zeros":
        claims = rng.poisson(0.04 * np.exp(signal))
        return X, rng.gamma(claims, 1000), {"loss": mb.Tweedie(1.5)}
    return X, signal + noise, {}


@pytest.mark.parametrize(
    "kind", ["rare positives", "rare levels", "heavy tails", "mostly zeros", "uneven weights"]
)
def test_rare_things_cost_under_half_a_percent(kind):
    rows = 1_000_000 if kind == "rare positives" else 200_000  # at least some hundred events
    X, y, options = rare_case(kind, rows + 400_000)
    weight = None
    if kind == "uneven weights":
        weight = np.exp(2 * np.random.default_rng(1).standard_normal(rows))
    options |= {"monotone": {0: 1, 1: 1}}
    sampled, whole = (
        loss_on(fit(X[:rows], y[:rows], weight, working_rows=size, **options), X[rows:], y[rows:])
        for size in (None, "all")
    )
    assert sampled != whole
    assert sampled < 1.005 * whole


def test_a_small_segment_with_a_large_effect_is_learned():
    X, y, _ = rare_case("plain", 250_000)
    X[:, 4] = np.arange(len(y)) < 50
    model = fit(X, y + 10 * X[:, 4], monotone={0: 1})
    assert model.predict(X[:50]).mean() == pytest.approx(10 + y[:50].mean(), abs=0.4)


def test_a_long_fit_ends_on_all_the_rows():
    X, y = w_table(rows=60_000)
    trees = fit(X, y, monotone=W_DIRECTIONS, n_estimators=150).trees
    assert trees[50].nodes[0].cover != 60_000
    assert trees[-1].nodes[0].cover == 60_000


@pytest.mark.parametrize("loss", ["poisson", "gamma", mb.Tweedie(1.5)], ids=str)
@pytest.mark.parametrize("stops", [False, True])
def test_log_link_totals_balance(loss, stops):
    X, y = w_table(rows=12_000)
    y = labels_for(loss, y)
    exposure = 0.5 + X[:, 3]
    options = {"loss": loss, "monotone": W_DIRECTIONS, "working_rows": 1000, "exposure": exposure}
    if stops:
        options |= {"early_stopping_rounds": 5, "validation_fraction": 0.2}
    model = fit(X, y, **options)
    assert model.predict(X, exposure=exposure).sum() == pytest.approx(y.sum(), rel=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_the_best_score_is_the_models_own_under_a_log_link(seed):
    X, y = w_table(seed, rows=12_000)
    y = labels_for("gamma", y)
    options = {"loss": "gamma", "working_rows": 500, "early_stopping_rounds": 5}
    model = fit(X[:10_000], y[:10_000], validation=mb.Validation(X[10_000:], y[10_000:]), **options)
    assert model.best_iteration == len(model.trees) - 1
    assert model.best_score == pytest.approx(loss_on(model, X[10_000:], y[10_000:]), rel=1e-12)


def test_quantiles_stay_calibrated():
    X, y, _ = rare_case("plain", 200_000)
    alphas = [0.05, 0.5, 0.95]
    model = fit(X[:100_000], y[:100_000], loss=mb.Quantile(alphas), monotone={0: 1})
    shares = (y[100_000:, None] <= model.predict(X[100_000:])).mean(axis=0)
    np.testing.assert_allclose(shares, alphas, atol=0.006)


def test_a_continued_fit_starts_from_the_models_scores():
    X, y = w_table(rows=20_000)
    options = {"monotone": W_DIRECTIONS, "working_rows": 4000, "n_estimators": 20}
    first = fit(X, y, **options)
    continued = fit(X, y, init_model=first, **options)
    assert continued.trees[:20] == first.trees
    whole = fit(X, y, init_model=first, **options | {"working_rows": "all"})
    X, y = w_table(seed=1, rows=20_000)
    assert loss_on(continued, X, y) == pytest.approx(loss_on(whole, X, y), rel=0.005)
    assert loss_on(continued, X, y) < loss_on(first, X, y)
