"""Training on a cluster of real processes gives the bytes of training in one."""

import _thread
import os
import signal
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, futures_of

import monoboost as mb
import monoboost.dask
from cases import (
    N_LOSSES,
    W_DIRECTIONS,
    Exponential,
    fit,
    labels_for,
    random_column,
    random_fit,
    w_table,
)
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.features.declarations import Declarations
from monoboost._data.features.learning import read_features
from monoboost._data.input.inputs import Input
from monoboost._distributed import edges
from monoboost._distributed.dask import versions
from monoboost._distributed.selection import RowSelection
from monoboost._training.setup.binning import training_mapper

TAKEN = (0, 1, 2, 3, 6, 7, 8, 9, 10, 11, 12)  # of random_fit's losses


def local_cluster(workers, **more):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_port": 0,
        "silence_logs": 50,
    }
    return LocalCluster(n_workers=workers, threads_per_worker=1, **options, **more)


@pytest.fixture(scope="module")
def client():
    with local_cluster(3) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def chunked(values, sizes):
    return None if values is None else da.from_array(values, (tuple(sizes), *values.shape[1:]))


def uneven(rows, seed):
    """Return sizes of partitions, some of them empty or tiny."""
    rng = np.random.default_rng(seed)
    return np.diff([0, *np.sort([0, 1, *rng.integers(rows, size=seed % 5)]), rows, rows]).tolist()


def train(client, X, y, weight=None, validation=None, **options):
    given = {name: options.pop(name) for name in ("offset", "exposure") if name in options}
    return mb.dask.train(
        client, X, y, mb.Params(**options), weight=weight, validation=validation, **given
    )


def leftovers(client):
    """Return the fit's tasks and mailboxes that are still on the workers after a few seconds."""
    for _ in range(100):
        found = client.run(
            lambda dask_worker: [
                *dask_worker.state.tasks,
                *(k for k in dask_worker.handlers if "monoboost" in k),
            ]
        )
        if not any(found.values()):
            return []
        time.sleep(0.1)
    return list(found.values())


@pytest.mark.parametrize("seed", [seed for seed in range(42) if seed % N_LOSSES in TAKEN])
def test_the_same_bytes_for_random_data_options_and_partitions(client, seed):
    X, y, weight, options = random_fit(seed, rows=[300, 9000][seed % 3 > 0], tree_method="hist")
    order = np.argsort(X[:, 0]) if seed % 2 else slice(None)  # so that the partitions differ
    X, y, weight = X[order], y[order], None if weight is None else weight[order]
    parts = [chunked(own, uneven(len(y), seed)) for own in (X, y, weight)]
    assert train(client, *parts, **options).to_json() == fit(X, y, weight, **options).to_json()


@pytest.mark.parametrize("seed", [seed for seed in range(28) if seed % N_LOSSES in TAKEN])
def test_the_same_bytes_with_working_sets(client, seed):
    options = {"tree_method": "hist", "refit": None, "working_rows": 600}
    X, y, weight, options = random_fit(seed, rows=4000, **options)
    options["subsample"] = 0.1 if seed % 2 else 1
    X[::3] = X[0]  # copies of a row, on every worker
    y[::6] = y[0]
    parts = [chunked(values, uneven(len(y), seed)) for values in (X, y, weight)]
    assert train(client, *parts, **options).to_json() == fit(X, y, weight, **options).to_json()


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_the_same_bytes_from_a_shortlist_and_sets_that_grow_to_all_the_rows(client, loss):
    X, y = w_table(rows=50_000)
    X = np.column_stack([X, np.random.default_rng(1).random((len(y), 20))]).astype(np.float32)
    options = {"loss": loss, "monotone": {0: 1}, "n_estimators": 26, "learning_rate": 0.5}
    model = train(client, chunked(X, [10_000] * 5), chunked(y, [10_000] * 5), **options)
    assert model.to_json() == fit(X, y, **options).to_json()
    assert model.trees[0].nodes[0].cover != 50_000
    assert model.trees[-1].nodes[0].cover == 50_000


def test_the_same_quantiles_of_tied_and_of_wild_labels(client):
    X, y = w_table(rows=6000)
    y = np.round(y)
    y[X[:, 0] > 0.998] = 1e4  # a few rows beyond the fence, spread over the workers
    options = {"loss": mb.Quantile([0.25, 0.5, 0.99]), "n_estimators": 8}
    model = train(client, chunked(X, [2000] * 3), chunked(y, [2000] * 3), **options)
    assert model.to_json() == fit(X, y, **options).to_json()


def test_a_worker_whose_distributed_lacks_a_part_is_refused(client):
    def set_parts(parts):
        versions.WORKER_PARTS = parts

    X, y = (chunked(values, [1000] * 3) for values in w_table(rows=3000))
    client.run(set_parts, ("state.renamed",))
    try:
        with pytest.raises(RuntimeError, match=r"no Worker.state.renamed.*tested with distributed"):
            train(client, X, y)
    finally:
        client.run(set_parts, versions.WORKER_PARTS)


@pytest.mark.parametrize("working_rows", [None, 1000])
@pytest.mark.parametrize("loss", ["poisson", mb.Tweedie(1.5), "logistic", mb.Huber(1)], ids=str)
def test_terms_and_a_validation_set_that_some_workers_lack(client, loss, working_rows):
    rows = []
    for seed, count in ((0, 6000), (1, 500)):
        X, y = w_table(seed, count)
        terms = {"offset": X[:, 3]} | (
            {"exposure": 0.1 + X[:, 2]} if "poisson" in str(loss) or "Tw" in str(loss) else {}
        )
        rows.append({"X": X, "y": labels_for(loss, y), "weight": 0.5 + X[:, 0]} | terms)
    options = {
        "loss": loss,
        "monotone": W_DIRECTIONS,
        "early_stopping_rounds": 2,
        "learning_rate": 0.6,
        "working_rows": working_rows,
    }
    spread = [
        {k: chunked(v, sizes) for k, v in own.items()}
        for own, sizes in zip(rows, ([2000] * 3, [500]), strict=True)
    ]
    model = train(client, **spread[0], validation=mb.Validation(**spread[1]), **options)
    assert (
        model.to_json() == fit(**rows[0], validation=mb.Validation(**rows[1]), **options).to_json()
    )
    assert model.best_iteration < 90
    found = mb.dask.predict(model, spread[0]["X"], **{k: spread[0][k] for k in terms})
    expected = model.predict(rows[0]["X"], **{k: rows[0][k] for k in terms})
    np.testing.assert_array_equal(client.compute(found).result(), expected)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "ordinal"])
def test_workers_whose_rows_are_all_held_out(client, loss):
    X, y = w_table(rows=3002)
    y, options = (
        labels_for(loss, y),
        {"loss": loss, "tree_method": "hist", "validation_fraction": 0.97},
    )
    options |= {"monotone": W_DIRECTIONS, "n_estimators": 5, "subsample": 0.5}
    model = train(client, chunked(X, [3000, 1, 1]), chunked(y, [3000, 1, 1]), **options)
    assert model.to_json() == fit(X, y, **options).to_json()


def policies(rows):
    X, y = w_table(rows=rows)
    table = pd.DataFrame(
        {
            "a": X[:, 0],
            "years": 0.1 + X[:, 1],
            "town": np.char.add("t", (40 * np.sort(X[:, 2])).astype(int).astype(str)),
        }
    )
    table["grade"] = pd.Categorical.from_codes(
        (3 * X[:, 3]).astype(int), ["C", "B", "A"], ordered=True
    )
    table["since"] = pd.Timestamp("2020-01-01") + pd.to_timedelta((999 * X[:, 2]).round(), "D")
    table.loc[: rows // 3, "a"] = np.nan
    return table.assign(y=labels_for("poisson", y + X[:, 3]))


@pytest.mark.parametrize("rows", [900, 6000])
def test_parquet_files_with_categories_and_a_named_exposure(client, rows, tmp_path):
    table = policies(rows)
    for k, (start, stop) in enumerate(pairwise([0, rows // 4, rows // 4, rows - 5, rows])):
        table[start:stop].to_parquet(tmp_path / f"{k}.parquet")
    frame = dd.read_parquet(tmp_path)
    options = {
        "loss": "poisson",
        "exposure": "years",
        "monotone": {"a": 1, "grade": 1},
        "n_estimators": 9,
    }
    model = train(client, frame.drop(columns="y"), frame.y, **options)
    assert model.to_json() == fit(table.drop(columns="y"), table.y, **options).to_json()
    found = client.compute(mb.dask.predict(model, frame)).result()
    np.testing.assert_array_equal(found, model.predict(table))


def test_named_classes_that_no_partition_has_all_of(client):
    table = policies(4000).sort_values("grade", ignore_index=True).drop(columns="y")
    frame, options = dd.from_pandas(table, npartitions=5), {"loss": "ordinal", "n_estimators": 3}
    model = train(client, frame.drop(columns="grade"), frame.grade, **options)
    assert model.to_json() == fit(table.drop(columns="grade"), table.grade, **options).to_json()
    np.testing.assert_array_equal(
        client.compute(mb.dask.predict(model, frame)).result(), model.predict(table)
    )


def test_deep_trees_on_mostly_constant_columns_with_threads(client):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 9, (12_000, 40)) * (rng.random((12_000, 40)) < 0.1) * 1.0
    X[8000:, :20] = 5 - X[8000:, :20]  # one partition's commonest code is not the others'
    y, options = (
        rng.permutation(X.sum(axis=1)) + 9 * (X % 2).sum(axis=1),
        {"max_depth": 25, "n_estimators": 2, "n_jobs": 2},
    )
    model = train(client, chunked(X, [4000] * 3), chunked(y, [4000] * 3), **options)
    assert model.to_json() == fit(X, y, **options).to_json()
    assert len(model.trees[0].nodes) > 2000


@pytest.mark.parametrize("seed", range(30))
def test_bin_edges_from_bounded_summaries_are_exact(seed, monkeypatch):
    monkeypatch.setattr(edges, "MAX_SAMPLED", 1)
    monkeypatch.setattr(edges, "MAX_LISTED", 1)
    rng, rows, bins = np.random.default_rng(seed), 60_000, [2, 16, 40, 256][seed % 4]
    X = np.column_stack(
        [
            *(random_column(rng, rows) for _ in range(4)),
            rng.zipf(1.3, rows),
            rng.integers(3000, size=rows),
        ]
    )
    X = np.sort(X, axis=0) if seed % 5 == 0 else X
    weights = [None, rng.integers(1, 4, rows), rng.zipf(2, rows)][seed % 3]
    schema, columns = read_features(Input(X), Declarations(special={0: (0.0,)}), None)
    sizes = []

    def ask(questions):
        spans = [slice(*own) for own in pairwise([0, 3, 20_000, rows])]
        choices = [
            RowSelection(
                np.packbits(np.ones(len(X[own]), bool)), None if weights is None else weights[own]
            )
            for own in spans
        ]
        answers = edges.join(
            [
                edges.answer(X[own], choice, schema, questions)
                for own, choice in zip(spans, choices, strict=True)
            ]
        )
        sizes.append(max(len(own.values) for own in answers.values()))
        return answers

    expected = training_mapper(
        columns, weights, schema.bin_specs(), schema, bins, ThreadPool(1)
    ).bin_specs
    for found, scale in zip(edges.find_bin_specs(schema, rows, bins, ask), expected, strict=True):
        assert (found.edges.tolist(), found.missing) == (scale.edges.tolist(), scale.missing)
    assert max(sizes) <= 64 * bins
    assert len(sizes) < 30


def test_two_fits_at_once_and_persisted_rows_stay_where_they_are(client):
    X, y = w_table(rows=9000)
    spread = client.persist([chunked(X, [1000] * 9), chunked(y, [1000] * 9)])
    client.gather(futures_of(spread))
    holders = client.who_has(futures_of(spread[0]))
    with ThreadPoolExecutor(2) as pool:
        models = list(
            pool.map(lambda depth: train(client, *spread, max_depth=depth, n_estimators=9), (2, 3))
        )
    assert [own.to_json() for own in models] == [
        fit(X, y, max_depth=d, n_estimators=9).to_json() for d in (2, 3)
    ]
    assert client.who_has(futures_of(spread[0])) == holders
    assert dask.config.get("scheduler", None) is None
    client.cancel(spread)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loss": "ranking"}, "ranking"),
        ({"loss": Exponential()}, "custom loss"),
        ({"tree_method": "exact"}, "exact"),
        ({"y": np.ones(3000)}, "y must be a Dask"),
        ({"y": chunked(np.ones(2000), [1000] * 2)}, "y has 2 partitions"),
        (
            {"y": chunked(np.append(np.ones(2999), np.nan), [1000] * 3)},
            "partition 2: y is NaN at row 999",
        ),
        ({"weight": chunked(np.zeros(3000), [1000] * 3)}, "0 rows of weight above 0"),
        (
            {"weight": chunked(np.full(3000, 1e-4), [1000] * 3), "refit": 0},
            "sum to 0.3 over 3000 rows",
        ),
        (
            {
                "X": da.ones((3000, 2), chunks=(1000, 2)).map_blocks(
                    lambda b: b * np.random.default_rng().random()
                )
            },
            "persist the data",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause_and_leave_nothing(client, change, message):
    X, y = (chunked(own, [1000] * 3) for own in w_table(rows=3000))
    with pytest.raises((ValueError, TypeError), match=message):
        train(client, **{"X": X, "y": y} | change)
    assert leftovers(client) == []


def test_a_fault_in_the_validation_features_says_so(client):
    X, y = (chunked(own, [1000] * 3) for own in w_table(rows=3000))
    with pytest.raises(ValueError, match=r"^validation: partition \d: X has 3 features"):
        train(client, X, y, validation=mb.Validation(X[:, :3], y))


def test_a_column_of_dates_that_are_all_missing_stays_one_of_dates(client):
    X, y = w_table(rows=3000)
    table = pd.DataFrame({"a": X[:, 0], "closed": np.full(3000, "NaT", "M8[s]"), "y": y})
    spread = dd.from_pandas(table, npartitions=3)
    model = train(client, spread.drop(columns="y"), spread["y"], n_estimators=2)
    assert model.to_json() == fit(table.drop(columns="y"), y, n_estimators=2).to_json()


def once_boosting(client, action):
    """Start a thread that acts when some worker has grown a tree."""

    def rounds(dask_worker):
        return sum(
            own.__self__.steps for k, own in dask_worker.handlers.items() if "monoboost" in k
        )

    def wait():
        while not any(client.run(rounds).values()):
            time.sleep(0.05)
        action()

    threading.Thread(target=wait, daemon=True).start()


def endless(client):
    return train(
        client, *(chunked(own, [1000] * 6) for own in w_table(rows=6000)), n_estimators=10**6
    )


def test_a_client_that_leaves_frees_the_workers(client):
    other = Client(client.scheduler.address, set_as_default=False)
    once_boosting(client, other.close)
    with pytest.raises((RuntimeError, OSError, CancelledError)):
        endless(other)
    assert leftovers(client) == []


def test_ctrl_c_frees_the_workers(client, request):
    # A process that a shell starts in the background ignores the signal.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    once_boosting(client, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        endless(client)
    assert leftovers(client) == []


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_worker_fails_the_fit_and_the_next_one_works(victim):
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        pid = sorted(client.run(os.getpid).items())[victim][1]
        once_boosting(client, lambda: os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM)))
        with pytest.raises(RuntimeError, match="No model was made"):
            endless(client)
        X, y = w_table(rows=3000)
        model = train(client, chunked(X, [1500] * 2), chunked(y, [1500] * 2), n_estimators=3)
        assert model.to_json() == fit(X, y, n_estimators=3).to_json()
        assert leftovers(client) == []


def test_workers_that_stay_paused_fail_the_fit(monkeypatch):
    monkeypatch.setattr("monoboost._distributed.dask.cluster.START_SECONDS", 1)
    limits = {"distributed.worker.memory.pause": 0.01, "distributed.worker.memory.terminate": False}
    with (
        dask.config.set(limits),
        local_cluster(1, memory_limit=1e9) as cluster,
        Client(cluster, set_as_default=False) as client,
        pytest.raises(RuntimeError, match="paused"),
    ):
        endless(client)


def test_rare_levels_named_classes_and_small_weights_give_the_same_bytes(client):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(6000), "shop": [f"s{k}" for k in rng.zipf(1.3, 6000)]})
    X["id"] = pd.array([2**60 + k if k % 9 else None for k in rng.integers(30, size=6000)], "Int64")
    X["blank"] = pd.Series([None] * 6000, dtype="str")
    X.iloc[-3:] = X.iloc[[0, 0, 1]].assign(shop="copied")  # copies, in two partitions
    y = pd.Series(np.where(X.x + (X.shop == "s2") > 0.6, "bad", "good"))
    weight = pd.Series(rng.integers(1, 4, 6000) / 6000)
    options = {"loss": "logistic", "positive": "bad", "monotone": {"x": 1}, "n_estimators": 8}
    options |= {"categories": {"id": "unordered"}, "validation_fraction": 0.1}
    parts = [dd.from_pandas(own, npartitions=4) for own in (X, y, weight)]
    model = train(client, *parts, **options)
    assert model.to_json() == fit(X, y, weight, **options).to_json()
    assert 5 < len(model.levels["shop"]) < X.shop.nunique() / 2
    assert len(model.levels["id"]) == X.id.nunique()


@pytest.mark.parametrize(("rows", "where"), [(900, "row 301"), (4500, "row 1 of partition 1")])
def test_warnings_and_rows_without_exposure_reach_the_client(client, rows, where):
    X, y = w_table(rows=rows)
    claims, y = np.arange(rows) % 3, np.exp(X[:, 0] + y / 9)
    y, sizes = y * claims, [rows // 3] * 3
    y[rows // 3 + 1] = 1e6
    options = {"loss": "gamma", "n_estimators": 3}
    with pytest.warns(mb.FitWarning, match=f"{where} alone holds"):
        model = train(
            client, chunked(X, sizes), chunked(y, sizes), exposure=chunked(claims, sizes), **options
        )
    with pytest.warns(mb.FitWarning):
        assert model.to_json() == fit(X, y, exposure=claims, **options).to_json()


def test_an_adaptive_cluster_that_has_no_workers_yet():
    (X, y), sizes = w_table(rows=3000), [1000] * 3
    with local_cluster(0) as cluster, Client(cluster, set_as_default=False) as client:
        cluster.adapt(minimum=0, maximum=2, interval="200ms")
        model = train(client, chunked(X, sizes), chunked(y, sizes), n_estimators=5)
    assert model.to_json() == fit(X, y, n_estimators=5).to_json()
