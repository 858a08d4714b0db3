"""Files that were saved long ago open whole, and no damage to one gets past the loader."""

import io
import json
import pickle
import random
import re
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import monoboost as mb
from monoboost._core.binning.columns import Columns
from monoboost._core.explain.shapley import Explainer
from monoboost._losses.registry import BUILT_IN
from monoboost._model.io.file_format import VERSION
from saved_models import FILES, FOLDER, predictions

each_file = pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}/{p.name}")


def kept(path):
    lines = path.with_name(path.name.replace("model.json", "predictions.jsonl")).read_text()
    return [json.loads(line) for line in lines.splitlines()]


def test_every_loss_and_kind_of_column_has_a_file():
    documents = [json.loads(path.read_bytes()) for path in FILES]
    assert {own["loss"]["name"] for own in documents} > set(BUILT_IN)
    kinds = {feature["kind"] for own in documents for feature in own["features"]}
    assert kinds == {"number", "date", "instant", "duration", "category", "ordered"}


@each_file
def test_a_saved_model_predicts_as_it_did(path):
    model = mb.load(path)
    assert len({str(expected) for _, *expected in kept(path)}) > 1
    for row, *expected in kept(path):
        assert predictions(model, row) == expected
    assert not any(model.monotone) or mb.verify(model).holds


def holds_all_of(new, old):
    """Tell whether a JSON value has everything that an older one has, and perhaps more keys."""
    if isinstance(old, dict):
        # Version 1 wrote `members` in every tree, once any tree had some.
        keys = [key for key in old if key != "members" or any(old[key])]
        return all(key in new and holds_all_of(new[key], old[key]) for key in keys)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old and type(new) is type(old)


@each_file
def test_a_saved_model_opens_whole_and_saves_again(path):
    text = mb.load(path).to_json()
    assert holds_all_of(json.loads(text), json.loads(path.read_bytes()) | {"version": VERSION})
    assert mb.Model.from_json(text).to_json() == text
    for row, *expected in kept(path):
        assert predictions(mb.Model.from_json(text), row) == expected


def test_version_1_keeps_its_own_rule_for_special_codes():
    path = FOLDER / "v1" / "special.model.json"
    model, rows = mb.load(path), [row for row, *_ in kept(path)]
    assert any(node.special_left for tree in model.trees for node in tree.nodes)
    batch = model.predict(rows * 20, raw=True)
    assert batch.tolist() == [raw for _, _, [raw] in kept(path)] * 20
    shapley = json.loads(path.with_name("special.shapley.json").read_text())
    np.testing.assert_allclose(mb.explain(model, rows).values, shapley, rtol=0, atol=1e-14)


PICKLED = json.loads((FOLDER / "v1" / "pickles.json").read_text())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", PICKLED["results"])
def test_a_released_pickle_predicts_as_it_did(name):
    pickled, X = pickle.loads((FOLDER / "v1" / f"{name}.pickle").read_bytes()), PICKLED["rows"]
    for revived in (pickled, pickle.loads(pickle.dumps(pickled))):
        for method, expected in PICKLED["results"][name].items():
            found = getattr(revived, method)(pd.DataFrame(X))
            if (name, method) == ("ordinal", "decision_function"):  # it calls NumPy's log
                np.testing.assert_allclose(found, expected, rtol=1e-14)
            else:
                assert found.tolist() == expected
    if hasattr(pickled, "get_params"):
        assert clone(pickled).get_params() == pickled.get_params()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_released_classifier_knows_its_positive_class():
    classifier = pickle.loads((FOLDER / "v1" / "classifier.pickle").read_bytes())
    assert mb.verify(classifier).positive == "repaid"


def test_released_params_gain_the_new_fields():
    params = pickle.loads((FOLDER / "v1" / "params.pickle").read_bytes())
    assert vars(params).keys() == {field.name for field in fields(mb.Params)}
    assert params == pickle.loads((FOLDER / "v1" / "model.pickle").read_bytes()).params
    assert (params.positive, params.balance) == (None, True)


def whole_where_possible(text):
    """As JavaScript and jq write a number."""
    return int(number) if (number := float(text)).is_integer() and abs(number) < 1e15 else number


@each_file
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again(path, tmp_path, encoding):
    document = json.loads(path.read_bytes(), parse_float=whole_where_possible)
    text = json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False) + "\n"
    (tmp_path / "m.json").write_text(text, encoding=encoding, newline="\r\n")
    assert mb.load(tmp_path / "m.json").to_json() == mb.load(path).to_json()


TOKEN = re.compile(rb'"[^"]*"|[^][{}:,"]+')
ODD = [b"null", b"true", b"false", b"-1", b"0", b"1", b"2", b"0.5", b"1e999", b"-1e308", b"1e-320"]
ODD += [b"2147483647", b"9" * 30, b"9" * 400, b'"inf"', b'"-inf"', b'""', b'"\\ud800"', b"NaN"]
ODD += [b"[]", b"{}", b"[[]]", b"[0]", b"[0,0]", b"[[0,1]]", b'{"pairs":[[0,1]]}', b'{"pairs":[1]}']


def damaged(data, others, rng):
    """Change a few bytes, tokens or whole values, often for those of another model."""
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        kind, at = rng.random(), rng.randrange(len(data) + 1)
        if kind < 0.1:
            data = data[:at] + rng.randbytes(rng.randrange(3)) + data[at + rng.randrange(4) :]
        elif kind < 0.15:
            data = data[:at] + data[rng.randrange(len(data) + 1) :]
        elif kind < 0.35:
            data = with_part_of(data, rng.choice(others), rng)
        elif tokens := [own for own in TOKEN.finditer(data) if data[own.end() :][:1] != b":"]:
            token = rng.choice(tokens[: rng.choice([60, None])])
            new = rng.choice(ODD) if kind < 0.75 else rng.choice(tokens)[0]
            data = data[: token.start()] + new + data[token.end() :]
    return data


def with_part_of(data, other, rng):
    try:
        document = json.loads(data)
        for key in rng.sample(list(other), rng.choice([1, 1, 3])):
            document[key] = other[key]
    except (ValueError, TypeError):
        return data
    return json.dumps(document).encode()


def exercise(model):
    """Use a model through every kernel that reads its trees."""
    assert mb.Model.from_json(model.to_json()).to_json() == model.to_json()
    rng, features = np.random.default_rng(0), model._state.schema.features
    X = rng.choice([np.nan, -np.inf, -7, 0, 0.3, 0.7, 1, 2, 30, 1.6e9], (200, len(features)))
    columns = Columns([X])
    raw = model._forest.raw_scores(columns, 1)
    np.testing.assert_array_equal(raw[:20], [model._forest.raw_score(row) for row in X[:20]])
    with np.errstate(all="ignore"):
        assert len(model._response.finish(raw, False, None, None)) == len(X)
        explainer = Explainer(model._forest)
        assert len(explainer.by_cover(columns, 1)) == len(X)
        assert not any(model.monotone) or mb.verify(model).holds
    assert all(map(str, [model, *model.trees]))


def test_any_bytes_give_a_working_model_or_a_value_error(pytestconfig):
    rng, files = random.Random(0), [path.read_bytes() for path in FILES]
    files += [mb.Model.from_json(text).to_json().encode() for text in files]
    others, loaded, cases = list(map(json.loads, files)), 0, pytestconfig.getoption("fuzz")
    for _ in range(cases):
        try:
            model = mb.Model.from_json(damaged(rng.choice(files), others, rng))
        except ValueError:
            continue
        exercise(model)
        loaded += 1
    assert 0.05 * cases < loaded < 0.5 * cases


class PathsOnly(pickle.Unpickler):
    """Notes each module of ours that a pickle names."""

    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.modules = set()

    def find_class(self, module, name):
        if module.startswith("monoboost"):
            self.modules.add(module)
        return super().find_class(module, name)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("v1/*.pickle")), ids=lambda path: path.stem)
def test_a_new_pickle_names_only_public_paths(path):
    reader = PathsOnly(pickle.dumps(pickle.loads(path.read_bytes())))
    reader.load()
    assert reader.modules
    assert reader.modules <= {"monoboost", "monoboost.sklearn"}


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("name", ["special", "custom"])
def test_a_pickled_model_has_the_same_file(name, protocol):
    model = mb.load(FOLDER / "v1" / f"{name}.model.json")
    assert pickle.loads(pickle.dumps(model, protocol)).to_json() == model.to_json()
