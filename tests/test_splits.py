"""Where trees split, and where missing values go."""

import numpy as np
import pytest

from cases import METHODS, fit, w_table

STUMP = {"n_estimators": 1, "max_depth": 1, "learning_rate": 1, "reg_lambda": 0}
BIG = np.finfo(float).max
each_method = pytest.mark.parametrize("method", METHODS)


def splits(model):
    return [node for tree in model.trees for node in tree.nodes if not node.leaf]


@each_method
@pytest.mark.parametrize("value", [-3, 0.5, 4])
def test_missing_gets_its_own_value_beside_a_constraint(value, method):
    X = np.repeat([[0], [1], [np.nan]], 300, axis=0)
    model = fit(X, np.repeat([0, 1, value], 300), monotone=[1], tree_method=method)
    np.testing.assert_allclose(model.predict(X[::300]), [0, 1, value], atol=1e-3)


@each_method
@pytest.mark.parametrize(
    "pair",
    [
        (20240131, 20240132),
        (2**53 - 1, 2**53),
        (1e-50, 2e-50),
        (1e39, 2e39),
        (1.0, np.inf),
        (-np.inf, 1.0),
        (-np.inf, np.inf),
        (-np.inf, -BIG),
        (BIG, np.inf),
        (-BIG, BIG),
        (BIG / 2, BIG),
        (1.0, np.nextafter(1, 2)),
        (np.nextafter(1, 0), 1.0),
        (0.0, 5e-324),
        (-5e-324, 0.0),
        (5e-324, 1e-323),
    ],
    ids=str,
)
def test_any_two_values_are_told_apart(pair, method):
    X = np.repeat(np.array(pair)[:, None], 50, axis=0)
    y = np.repeat([0, 1], 50)
    model = fit(X, y, monotone=[1], tree_method=method)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-3)
    assert [model.predict_one([x]) for x in pair] == model.predict(X)[[0, -1]].tolist()


def test_integers_that_float64_would_merge_are_refused():
    with pytest.raises(ValueError, match="column 0 holds 9007199254740992 and 9007199254740993"):
        fit(np.array([[2**53], [2**53 + 1]]), [0, 1])


@each_method
@pytest.mark.parametrize("n_low", [30, 70])
def test_unseen_missing_values_follow_the_cover(n_low, method):
    X = np.repeat([[0.0], [1.0]], [n_low, 100 - n_low], axis=0)
    model = fit(X, X[:, 0], tree_method=method, **STUMP)
    assert model.predict_one([np.nan]) == model.predict_one([0 if n_low > 50 else 1])


@each_method
def test_ties_go_to_the_lower_feature_then_the_lower_threshold(method):
    x = np.arange(4.0)
    for X in (np.column_stack([x, -x, x]), np.column_stack([-x, x, x])):
        root = fit(X, [0.1, 0.7, 0.7, 0.1], tree_method=method, **STUMP).trees[0].nodes[0]
        assert (root.feature, root.threshold) == (0, X[:, 0].min() + 0.5)


@each_method
@pytest.mark.parametrize(("weight", "rows"), [(1, 3), (0.1, 30), (1 / 3, 9)])
def test_a_child_may_hold_exactly_the_minimum(weight, rows, method):
    x = np.repeat([0.0, 1], [rows, 100])
    for least, expected in [(3, 1), (3.001, 0)]:
        model = fit(
            x[:, None],
            x,
            np.full(len(x), weight),
            min_child_weight=least,
            refit=0,
            tree_method=method,
            **STUMP,
        )
        assert len(splits(model)) == expected


@each_method
def test_a_split_needs_more_than_min_split_gain(method):
    X, y = [[0], [0], [1], [1]], [-1, -1, 1, 1]  # gain = (4 / 2 + 4 / 2) / 2
    assert splits(fit(X, y, min_split_gain=1.999, tree_method=method, **STUMP))[0].gain == 2
    assert not splits(fit(X, y, min_split_gain=2, tree_method=method, **STUMP))


@each_method
def test_rounding_error_is_not_gain(method):
    X, _ = w_table()
    assert not splits(fit(X, np.full(len(X), 0.7), base_score=0, tree_method=method, **STUMP))


@pytest.mark.parametrize(("rows", "method"), [(2000, "exact"), (2001, "hist")])
def test_auto_is_exact_up_to_2000_rows(rows, method):
    X, y = w_table(rows=rows)
    assert fit(X, y, n_estimators=3).trees == fit(X, y, n_estimators=3, tree_method=method).trees


def edges_used(x, max_bins, weight=None):
    """A deep tree on a rising label uses every edge."""
    y = np.nan_to_num(np.searchsorted(np.unique(x), x))
    options = STUMP | {"max_depth": 40, "min_child_weight": 0}
    model = fit(x[:, None], y, weight, tree_method="hist", max_bins=max_bins, **options)
    return np.array(sorted({node.threshold for node in splits(model)} - {np.inf}))


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("count", [2, 255, 256, 257, 65_535])
def test_each_value_has_a_bin_where_they_fit(count, missing):
    x = np.append(np.arange(count), [np.nan] * missing)
    np.testing.assert_array_equal(edges_used(x, count), np.arange(count - 1) + 0.5)


@pytest.mark.parametrize("max_bins", [2, 7, 256, 1000])
def test_no_more_bins_than_asked_for(max_bins):
    x = np.random.default_rng(0).lognormal(size=5000)
    assert len(edges_used(x, max_bins)) == max_bins - 1


def test_bins_hold_equal_weight():
    x = np.arange(4000.0)
    weight = np.where(x < 1000, 4.5, 0.5)
    held = np.bincount(np.searchsorted(edges_used(x, 12, weight), x), weight)
    np.testing.assert_allclose(held, 500, rtol=0.02)


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("rows", "rare"), [(20_000, 30), (20_000, 11), (200_000, 50)])
def test_a_rare_extreme_is_not_lost_in_one_bin(rows, rare, side, monotone):
    x = np.sort(np.random.default_rng(0).random(rows))[:, None] * side
    y = 5.0 * (np.arange(rows) >= rows - rare)
    predictions = fit(x, y, monotone=[side * monotone]).predict(x)
    assert predictions[-rare:].mean() > 4.5
    assert np.abs(predictions[: -2 * rare]).max() < 0.05


def test_the_tails_take_few_of_the_bins():
    sizes = np.diff([0, *edges_used(np.arange(50_000.0), 256), 50_000])
    assert sizes.max() < 1.25 * 50_000 / 256
    assert 2 <= sizes[0] <= 5
    assert 2 <= sizes[-1] <= 5


def test_a_common_value_does_not_use_up_the_bins():
    x = np.concatenate([-np.arange(1, 501), np.zeros(9000), np.arange(1, 501)])
    edges = edges_used(x, 21)
    assert {-0.5, 0.5} <= set(edges)
    assert np.count_nonzero(edges < 0) == np.count_nonzero(edges > 0) == 10


@each_method
def test_sampling_draws_the_stated_shares(method):
    rng = np.random.default_rng(0)
    X = rng.random((1000, 10))
    model = fit(X, X.sum(axis=1), subsample=0.3, colsample_bytree=0.3, tree_method=method)
    used = [{node.feature for node in tree.nodes if not node.leaf} for tree in model.trees]
    assert {tree.nodes[0].cover for tree in model.trees} == {300}
    assert max(map(len, used)) == 3
    assert set().union(*used) == set(range(10))


@each_method
@pytest.mark.parametrize("rows", [1, 2, 50])
def test_data_with_nothing_to_split_gives_the_mean(rows, method):
    X = np.tile([1.0, np.nan], (rows, 1))
    model = fit(X, np.arange(rows), tree_method=method, subsample=1, colsample_bytree=0.1)
    np.testing.assert_allclose(model.predict(X), (rows - 1) / 2)
