"""The equations of docs/method.md give the model that training gives."""

import numpy as np

from cases import fit

RATE = 0.1
REG_LAMBDA = 1.0


def test_two_rounds_on_one_split_follow_the_equations():
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=400)
    y = 0.3 * side + rng.normal(size=400)
    cover = np.bincount(side)

    def new_tree(scores):
        gradient = scores - y
        values = -RATE * np.bincount(side, gradient) / (cover + REG_LAMBDA)
        variance = (gradient**2).mean()
        t_squared = np.ptp(values) ** 2 / (RATE**2 * variance) * cover.prod() / cover.sum()
        trust = 1 - 0.9 / (1 + (t_squared / 8) ** 2)
        assert 0.2 < trust < 0.9  # so that step 2 matters here
        return trust * values + (1 - trust) * np.average(values, weights=cover)

    first = new_tree(y.mean())
    scores = y.mean() + first[side]
    second = new_tree(scores)

    weight = cover + REG_LAMBDA  # one tree is refitted, so the damping is 1
    target = 0.8 * first - np.bincount(side, scores - y) / weight
    ridge = (0.9 * np.sqrt(len(y)) + 0.009 * len(y)) / RATE
    paths = np.array([[1, 1, 0], [1, 0, 1]])  # each leaf's shift is the root's plus its own
    shifts = np.linalg.solve(
        paths.T * weight @ paths + np.diag([3 * ridge, ridge, ridge]),
        paths.T * weight @ (target - first),
    )
    averaged = first + 0.15 * (paths @ shifts)

    model = fit(side[:, None], y, monotone=[+1], n_estimators=2, learning_rate=RATE)
    np.testing.assert_allclose(model.predict([[0], [1]]) - y.mean(), averaged + second, rtol=1e-6)
