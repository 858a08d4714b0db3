"""A model as strict JSON, and back. docs/file-format.md describes it."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from monoboost._checks import whole_number
from monoboost._core.tree.stored import StoredTrees
from monoboost._losses.protocol import Loss
from monoboost._losses.registry import decode_loss, saved_params
from monoboost._model.claims import broken_claim
from monoboost._model.io.feature_format import read_features, write_features
from monoboost._model.io.json_values import exactly, numbers_from, numbers_to, record, written
from monoboost._model.io.migration import with_added_keys, with_special_left
from monoboost._model.io.origin_format import read_blend, read_source_monotone
from monoboost._model.io.outcome_format import read_base_score, read_outcome, write_outcome
from monoboost._model.io.tree_format import read_trees, write_tree
from monoboost._model.state import ModelState, output_count, refuse_conflicts
from monoboost._model.tree_checks import refuse_unsound_trees
from monoboost._params import Params
from monoboost._params.directions import directions_by_position
from monoboost._strict_json import parse

FORMAT = "monoboost"
VERSION = 2
KEYS = (
    "format",
    "version",
    "features",
    "loss",
    "params",
    "classes",
    "negative",
    "positive",
    "offset",
    "exposure",
    "base_score",
    "history",
    "out_of_fold",
    "blend",
    "source",
    "source_monotone",
    "trees",
)
SAVED_PARAMS = tuple(field.name for field in fields(Params) if field.name != "n_jobs")


def to_json(model: ModelState) -> bytes:
    """Return the model's file. Each float is written so that it reads back to the same bits."""
    # Tree by tree, since one long call of the encoder would not answer Ctrl-C.
    trees = ",".join(written(write_tree(tree)) for tree in model.trees.split())
    header = written(write_header(model)).removesuffix("}")
    return f'{header},"trees":[{trees}]}}'.encode()


def write_header(model: ModelState) -> dict[str, Any]:
    """Return every key of the model's file but the trees."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "features": write_features(model.schema, model.monotone),
        "loss": {"name": model.loss.name, "params": saved_params(model.loss)},
        "params": _write_params(model.params, model.loss),
        **write_outcome(model.outcome),
        "base_score": model.base_score,
        "history": None if model.history is None else numbers_to(model.history),
        "out_of_fold": None if model.out_of_fold is None else numbers_to([model.out_of_fold])[0],
        "blend": None if model.blend is None else [part._asdict() for part in model.blend],
        "source": model.source,
        "source_monotone": model.source_monotone,
    }


def from_json(text: str | bytes, loss: Loss | None = None) -> ModelState:
    """Return a fully checked model. A `loss` stands in for the one that the file names."""
    if not isinstance(text, str | bytes | bytearray):
        raise TypeError(f"a model's JSON must be text or bytes, not {type(text).__name__}")
    try:
        document = parse(text)
    except ValueError as error:
        raise ValueError(f"the model file is not valid JSON: {error}") from error
    try:
        return read_document(document, loss)
    except (ValueError, TypeError) as error:
        raise ValueError(f"cannot load the model file: {error}") from error


def read_document(document: Any, loss: Loss | None) -> ModelState:
    """Return the model in a parsed file, checked. Its trees may be StoredTrees already."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'it is not a monoboost model, which has "format": "{FORMAT}"')
    version = whole_number("version", document.get("version"), 1)
    if version > VERSION:
        raise ValueError(f"it has format version {version}; upgrade monoboost to read it")
    if version == 1:
        document = with_added_keys(document, KEYS)
    record(document, KEYS, "the model")
    schema, monotone = read_features(document["features"])
    named = record(document["loss"], ("name", "params"), "loss")
    if loss is None:
        name = exactly(str, named["name"], "loss.name")
        loss = decode_loss(name, exactly(dict, named["params"], "loss.params"))
    params = _read_params(document["params"], loss, named["name"])
    if directions_by_position(params.monotone, schema.n_features, schema.names) != monotone:
        raise ValueError("params.monotone disagrees with the features' directions")
    schema = schema.with_edges(params.edges)
    history = document["history"]
    if history is not None:
        history = tuple(numbers_from(history, "history", infinite=True).tolist())
        if not history:
            raise ValueError("history is empty")
    score = document["out_of_fold"]
    if score is not None:
        score = numbers_from([score], "out_of_fold", infinite=True).item()
    source = None if document["source"] is None else exactly(str, document["source"], "source")
    outcome = read_outcome(document, loss)
    refuse_conflicts(loss, monotone, params, outcome)
    trees = document["trees"]
    if not isinstance(trees, StoredTrees):
        trees = read_trees(trees)
    refuse_unsound_trees(trees, schema)
    if version == 1:
        trees = with_special_left(trees, schema)
    if fault := broken_claim(trees, schema, monotone):
        raise ValueError(f"it claims directions, but is {fault}")
    base_score = read_base_score(document, output_count(loss, outcome), len(trees.starts) - 1)
    return ModelState(
        schema=schema,
        monotone=monotone,
        loss=loss,
        params=params,
        outcome=outcome,
        base_score=base_score,
        history=history,
        trees=trees,
        out_of_fold=score,
        blend=read_blend(document["blend"]),
        source=source,
        source_monotone=read_source_monotone(document["source_monotone"], schema),
    )


def _write_params(params: Params, loss: Loss) -> dict[str, Any]:
    saved = {name: getattr(params, name) for name in SAVED_PARAMS}
    if params.loss is not None:
        saved["loss"] = loss.name
    for name, value in saved.items():
        if isinstance(value, Mapping):  # as pairs, since a JSON key cannot be a position
            saved[name] = {"pairs": list(value.items())}
    return saved


def _read_params(saved: Any, loss: Loss, loss_name: str) -> Params:
    given = dict(record(saved, SAVED_PARAMS, "params"))
    asked_for = "squared_error" if given["loss"] is None else given["loss"]
    if asked_for != loss_name:
        raise ValueError("params.loss disagrees with loss.name")
    if given["loss"] is not None:
        given["loss"] = loss
    for name in ("monotone", "categories", "special", "edges"):
        if isinstance(given[name], dict):
            pairs = record(given[name], ("pairs",), f"params.{name}")["pairs"]
            given[name] = dict(exactly(list, pairs, f"params.{name}.pairs"))
    return Params(**given)
