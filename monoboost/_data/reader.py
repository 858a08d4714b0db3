"""The one way in: from the user's arguments to a checked `Dataset`."""

from typing import Any, NamedTuple

from monoboost._data import rare_levels
from monoboost._data.dataset import Dataset
from monoboost._data.features.declarations import Declarations
from monoboost._data.features.learning import read_features, read_more_features, set_aside
from monoboost._data.features.schema import Schema
from monoboost._data.input.column import Distinct, distinct
from monoboost._data.input.inputs import Input
from monoboost._data.input.tables import vector_column
from monoboost._data.input.values import Label, label_of
from monoboost._data.raw_data import RawData
from monoboost._data.target_reader import TargetReader
from monoboost._data.targets.classes import ClassLabels
from monoboost._data.targets.outcome import Outcome
from monoboost._data.targets.positive import ClassNames, has_classes, read_classes
from monoboost._data.targets.rules import LabelRules
from monoboost._typing import Array


class Encoding(NamedTuple):
    """How a model reads rows: its features, and its labels."""

    schema: Schema
    outcome: Outcome


class TrainingData(NamedTuple):
    """The training rows, and what was learned in reading them.

    Attributes
    ----------
    presumes_positive
        Whether the positive class is only the label that sorts last.
    noise_shares
        As in `Pooling`.
    kept
        Each row's number in the caller's data. None if no row was dropped.
    """

    dataset: Dataset
    encoding: Encoding
    presumes_positive: bool
    noise_shares: dict[int, float]
    kept: Array | None


def read_training(
    raw_data: RawData,
    rules: LabelRules,
    declared: Declarations,
    known: Encoding | None = None,
    validation: Any = None,
) -> TrainingData:
    """Read the rows that a model learns its encoding from.

    Parameters
    ----------
    raw_data
        The rows. A y that is a `Distinct` is a classifier's.
    rules
        Of the loss.
    declared
        What the parameters say of the features and the classes.
    known
        The encoding of a model that is being continued. Its categories gain new levels.
    validation
        The caller's validation rows, unchecked. They may hold further classes of an ordered type.
    """
    X = Input(raw_data.X)
    if known is not None:
        raw_data = raw_data.like(known.outcome, "init_model")
    set_aside(X, raw_data.named_columns(), declared)
    reader = TargetReader(raw_data, X)

    if known is None:
        schema, columns = read_features(X, declared, reader.dropped)
    else:
        schema, columns = read_more_features(X, known.schema, declared, reader.dropped)

    if known is not None and known.outcome.labels is not None:
        classes = ClassNames(known.outcome.classes, known.outcome.binary)
    else:
        y = X.paired(raw_data.y, "y")
        classes = _learn_classes(y, X.n_rows, reader.dropped, rules, declared.positive, validation)
        if known is not None and classes.binary == (1, 0):
            raise ValueError("positive: init_model gives the probability of 1. Leave it out.")
    outcome = raw_data.outcome(classes)
    targets = reader.read(rules, outcome)

    noise_shares = dict[int, float]()
    if rare_levels.categories_of(schema):
        pooling = rare_levels.pool_rare_levels(
            reader.dataset(columns, targets),
            schema,
            outcome,
            rules,
            declared,
            None if known is None else known.schema,
        )
        columns = rare_levels.recoded(columns, schema, pooling.schema)
        schema, noise_shares = pooling

    return TrainingData(
        dataset=reader.dataset(columns, targets),
        encoding=Encoding(schema, outcome),
        presumes_positive=classes.is_presumed,
        noise_shares=noise_shares,
        kept=reader.kept,
    )


def read_like_training(raw_data: RawData, rules: LabelRules, encoding: Encoding) -> Dataset:
    """Read labelled rows as the training rows were, for validation or assessment."""
    X = Input(raw_data.X)
    reader = TargetReader(raw_data.like(encoding.outcome, "training"), X)
    columns = encoding.schema.columns(X, reader.dropped)
    return reader.dataset(columns, reader.read(rules, encoding.outcome))


def _learn_classes(
    y: Any,
    n_rows: int,
    dropped: Array | None,
    rules: LabelRules,
    positive: Label | None,
    validation: Any,
) -> ClassNames:
    if not has_classes(y, n_rows, rules, positive):
        return ClassNames()
    column = ClassLabels(y, n_rows, dropped).column
    validated = _labels_of(validation) if column.typed == "ordered" else []
    return read_classes(column, rules, positive, isinstance(y, Distinct), validated)


def _labels_of(validation: Any) -> list[Label | None]:
    """Return the labels that the validation rows hold. Any fault in them is named later."""
    try:
        column = vector_column(validation.y, "y", Input(validation.X).n_rows)
    except (AttributeError, TypeError, ValueError):
        return []
    return [label_of(value) for value, _ in distinct(column, None).held()]
