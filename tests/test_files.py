"""Saving and loading."""

import io
import json
import os
import stat
import sys

import numpy as np
import pandas as pd
import pytest

import monoboost as mb
from cases import fit, is_built_in, random_fit, run_python, w_table

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


@pytest.fixture(scope="module")
def model():
    X, y = w_table(rows=300)
    X[y > 2, 2] = np.nan
    table = pd.DataFrame(X, columns=["a", "größe", "c", "d"])
    options = {"n_estimators": 3, "max_depth": 2, "validation_fraction": 0.2}
    return fit(table, y, monotone={"a": 1, 1: -1}, loss=mb.Huber(2), **options)


@pytest.mark.parametrize("seed", list(filter(is_built_in, range(56))))
def test_a_file_is_strict_json_and_exact_to_the_bit(seed):
    X, y, weight, options = random_fit(seed)
    model = fit(X, y, weight, **options)
    text = model.to_json()
    json.loads(text, parse_constant=pytest.fail)
    loaded = mb.Model.from_json(text)
    assert loaded.to_json() == text
    assert loaded.predict(X).tobytes() == model.predict(X).tobytes()
    for name in ("trees", "params", "monotone", "loss", "base_score", "history", "best_iteration"):
        assert getattr(loaded, name) == getattr(model, name)


def test_numbers_are_spelt_as_python_spells_them():
    """So a file's hash does not hang on how a library happens to print numbers."""
    rng, document = np.random.default_rng(0), json.loads(fit(*w_table(), max_depth=8).to_json())
    near_tens = np.nextafter(10.0 ** np.arange(-30, 30)[:, None], [0, np.inf]).ravel()
    any_bits = rng.integers(0x7FF << 52, size=3000).view(float)
    ties = np.ldexp(rng.integers(1, 2**20, 3000), rng.integers(-45, 60, 3000))
    usual = 10 ** rng.uniform(-6, 18, 3000)
    short = [float(f"{a}e{b}") for a in (1, 1.5, 100.00001, 10.00005) for b in range(-9, 18)] * 9
    pool = [*np.concatenate([near_tens, any_bits, ties, usual, short]).tolist(), 0.0, "inf"]
    for tree in document["trees"]:
        for key in ("gain", "cover"):
            tree[key] = [pool[k] for k in rng.integers(len(pool), size=len(tree[key]))]
        tree["threshold"] = [x * 1e-5 for x in tree["threshold"]]  # of both signs
    text = json.dumps(document, separators=(",", ":"))
    assert mb.Model.from_json(text).to_json() == text


def test_names_and_integers_that_only_pythons_json_holds():
    names = ["\udc80", '"trees":[{"a":1}]', "\\"]
    levels = np.array([10**30, 10**30 + 1] * 10, object)
    table = pd.DataFrame([[level, 0, 0] for level in levels], columns=pd.Index(names, dtype=object))
    loaded = mb.Model.from_json(fit(table, [0, 1] * 10, categories={0: "unordered"}).to_json())
    assert loaded.feature_names == tuple(names)
    assert loaded.levels == {names[0]: (10**30, 10**30 + 1)}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"gain":', '"gain":[],"gain":', "the key 'gain' repeats"),
        ('"gain":', '"g\\u0061in":[],"gain":', "the key 'gain' repeats"),
        ('"trees":', '"trees":[{}],"trees":', "the key 'trees' repeats"),
        ('"gain":[', '"gain":[,', r"Expecting value: line 1 column \d+"),
        ('"trees":[', '"trees":[[{}],', r"trees\[0\]: it must be an object"),
    ],
)
def test_damage_to_the_text_of_the_trees_is_named(model, old, new, message):
    with pytest.raises(ValueError, match=message):
        mb.Model.from_json(model.to_json().replace(old, new, 1))


def test_a_fault_between_trees_is_placed_in_the_whole_text(model):
    text = model.to_json()
    place = text.rindex(",{")
    with pytest.raises(ValueError, match=f"char {place + 1}"):
        mb.Model.from_json(f"{text[:place]} {text[place + 1 :]}")


def test_the_key_of_the_trees_may_be_escaped(model):
    text = model.to_json().replace('"trees"', '"tr\\u0065es"')
    assert mb.Model.from_json(text).to_json() == model.to_json()


def test_paths_and_open_files(model, tmp_path):
    for path in (tmp_path / "a.json", str(tmp_path / "b.json")):
        model.save(path)
        assert mb.load(path).to_json() == model.to_json()
    for file in (io.StringIO(), io.BytesIO()):
        model.save(file)
        file.seek(0)
        loaded = mb.load(file)
        assert (loaded.feature_names, loaded.params) == (model.feature_names, model.params)
    assert sorted(os.listdir(tmp_path)) == ["a.json", "b.json"]


@posix_only
def test_a_failed_save_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "m.json"
    path.write_text("old")
    code = f"""
import resource
from cases import fit, is_built_in, w_table
model = fit(*w_table())
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    model.save({str(path)!r})
except OSError:
    print("failed")
"""
    assert run_python(code) == "failed"
    assert path.read_text() == "old"
    assert os.listdir(tmp_path) == ["m.json"]


@posix_only
def test_saving_keeps_permissions_and_links(model, tmp_path):
    path, link = tmp_path / "m.json", tmp_path / "link.json"
    path.touch(0o600)
    link.symlink_to(path)
    model.save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert path.read_text() == model.to_json()


def edited(model, path, value):
    document = parent = json.loads(model.to_json())
    for key in path[:-1]:
        parent = parent[key]
    if value is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return json.dumps(document)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format"], "other", "not a monoboost model"),
        (["version"], 999, "upgrade monoboost"),
        (["trees"], ..., "lacks the key 'trees'"),
        (["surprise"], 1, "unknown key 'surprise'"),
        (["base_score"], float("nan"), "bare NaN"),
        (["base_score"], "1", "base_score"),
        (["features"], [], "features is empty"),
        (["features", 0, "name"], "c", "different names"),
        (["features", 0, "direction"], -1, "disagrees"),
        (["features", 0, "kind"], "sound", "unknown kind"),
        (["loss", "params", "delta"], -1, "delta"),
        (["params", "max_depth"], 0, "max_depth"),
        (["trees", 1, "feature", 0], 4, r"node 0 of trees\[1\] has a feature"),
        (["trees", 1, "feature", 0], -1, "has a feature"),
        (["trees", 1, "feature", 0], 2**32, "int32"),
        (["trees", 0, "left", 0], 0, "children"),
        (["trees", 0, "left", 0], 1.0, "int32"),
        (["trees", 0, "right", 0], 99, "children"),
        (["trees", 0, "value", -1], "inf", "value"),
        (["trees", 0, "value", -1], ..., "equally long"),
        (["trees", 0, "threshold", 0], None, "threshold"),
    ],
)
def test_damage_is_named(model, path, value, message):
    with pytest.raises(ValueError, match=message):
        mb.Model.from_json(edited(model, path, value))


def test_a_tree_that_was_cut_short_is_refused(model):
    tree = {key: values[:-2] for key, values in json.loads(model.to_json())["trees"][0].items()}
    with pytest.raises(ValueError, match="outside the tree"):
        mb.Model.from_json(edited(model, ["trees", 0], tree))


@pytest.mark.parametrize(
    "text", ["", "[]", "{", b"\xff\xfe\x00", "[" * 100_000, '{"a":1,"a":1}'], ids=len
)
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="model file"):
        mb.Model.from_json(text)


def paths_in(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from paths_in(value[key], (*path, key))


def test_any_one_edit_gives_a_working_model_or_a_value_error(model):
    X, _ = w_table(rows=100)
    values = [..., None, True, -1, 0, 3, 2**31 - 1, 10**400, 0.5, "inf", "x", [], [[1]], {}]
    loaded = 0
    for path in paths_in(json.loads(model.to_json())):
        for value in values:
            try:
                damaged = mb.Model.from_json(edited(model, path, value))
            except ValueError:
                continue
            rows = X[:, : damaged.n_features]
            terms = {"offset": 0} if path == ("offset",) else {}
            assert damaged.predict(rows, **terms)[0] == damaged.predict_one(rows[0], **terms)
            loaded += 1
    assert loaded > 100


@posix_only
def test_a_read_only_file_is_not_replaced(model, tmp_path):
    path = tmp_path / "m.json"
    path.write_text("old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        model.save(path)
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["m.json"])


@pytest.mark.skipif(getattr(os, "geteuid", lambda: 1)() != 0, reason="only root gives files away")
def test_saving_keeps_the_owner(model, tmp_path):
    path = tmp_path / "m.json"
    path.write_text("old")
    os.chown(path, 12345, 23456)
    model.save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (12345, 23456)
    assert path.read_text() == model.to_json()


class Trickle(io.RawIOBase):
    """An unbuffered file that takes 100 bytes at a time, until it is full."""

    def __init__(self, room):
        self.data, self.room = b"", room

    def write(self, data):
        taken = bytes(data[: min(100, self.room - len(self.data))])
        self.data += taken
        return len(taken) or None


def test_a_short_write_is_finished_or_is_an_error(model):
    model.save(file := Trickle(10**6))
    assert file.data.decode() == model.to_json()
    with pytest.raises(OSError, match="only a part"):
        model.save(Trickle(250))
