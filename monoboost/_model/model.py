"""The trained model."""

from typing import Any, Literal, Protocol, TypeAlias

from monoboost._core.predict.forest import Forest
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._data.features.feature import LABELLED
from monoboost._data.input.inputs import Input
from monoboost._data.input.values import Label
from monoboost._losses.protocol import BaseScore, Floats, Loss
from monoboost._model.io import file_format, pickling, storage
from monoboost._model.response import Response
from monoboost._model.state import ModelState
from monoboost._model.trees import Tree
from monoboost._params import Params
from monoboost._threads import checked_n_jobs, thread_count
from monoboost._typing import MatrixLike, RowValues

SERIAL_COST = 100_000  # nanoseconds of prediction that are done before threads could be counted
DIRECTIONS_SHOWN = 6  # in a model's repr


class Model:
    """A trained ensemble, from `train` or `load`. Immutable, and safe to share between threads.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> model.feature_names, model.monotone
    (('income', 'debt'), (1, 0))
    """

    # The other layers of the package read _state, _forest and _response. Users do not.
    __slots__ = ("__weakref__", "_forest", "_plain", "_response", "_sha256", "_state", "_trees")

    def __init__(self, state: ModelState) -> None:
        if not isinstance(state, ModelState):
            raise TypeError("a Model comes from train, load or Model.from_json")
        self._state = state
        self._forest = Forest(state.trees, state.schema, state.base_score)
        self._plain = not state.schema.encoded
        self._trees: tuple[Tree, ...] | None = None
        self._response = Response(state)
        self._sha256: str | None = None

    def predict(
        self,
        X: MatrixLike,
        *,
        raw: bool = False,
        offset: RowValues | None = None,
        exposure: RowValues | None = None,
        n_jobs: int | None = None,
    ) -> Floats:
        """Return a float64 prediction for each row, or a column of them for each class or quantile.

        Parameters
        ----------
        X
            A table, which is matched by column name, or any other form that `train` takes. A
            category is given by its labels.
        raw
            Return the score before the loss's transform and the bounds, such as log-odds. It
            includes the offset and the logarithm of the exposure.
        offset
            A number, one for each row, or a column's name. A model that was trained with one needs
            it, unless that was a column which X has too.
        exposure
            Likewise. The prediction is the total, so 1 gives the rate.
        n_jobs
            The most threads. None or -1 is every usable core.

        Returns
        -------
        numpy.ndarray
            Of shape (rows,), or (rows, classes) or (rows, quantiles).

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
        >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
        >>> model.predict(X)[:4].round(1)
        array([1., 2., 3., 4.])
        """
        n_jobs = checked_n_jobs(n_jobs)
        inputs = Input(X)
        terms = self._response.terms(inputs, offset, exposure)
        self._state.refuse_sparse(X)
        schema = self._state.schema
        columns = schema.rounded_columns(inputs)
        serial = columns.n_rows * self._forest.row_cost < SERIAL_COST
        threads = 1 if serial else thread_count(n_jobs)
        scores, has_rounding = self._forest.scores_and_doubt(columns, threads)
        if has_rounding:  # some value may be a special code or an edge that went through float32
            scores = self._forest.raw_scores(schema.columns(inputs), threads)
        predictions: Floats = self._response.finish(scores, raw, *terms)
        return predictions

    def predict_cumulative(
        self, X: MatrixLike, *, offset: RowValues | None = None, n_jobs: int | None = None
    ) -> Floats:
        """Return P(y >= k) for each row and class, so the first column is 1. Ordinal only.

        Each is exactly monotone, which a sum of the classes' probabilities may not be.

        Parameters
        ----------
        X
            The rows, as for `predict`.
        offset
            As for `predict`.
        n_jobs
            As for `predict`.

        Returns
        -------
        numpy.ndarray
            Of shape (rows, classes).

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
        >>> model = mb.train(X, [0, 1, 1, 2] * 10, mb.Params(loss="ordinal"))
        >>> model.predict_cumulative(X)[1].round()
        array([1., 1., 0.])
        """
        if self.loss._task != "ordinal":
            raise ValueError(f"predict_cumulative needs the ordinal loss, not {self.loss.name!r}")
        return self.loss._link.cumulative(self.predict(X, raw=True, offset=offset, n_jobs=n_jobs))

    def predict_one(
        self, row: Any, *, raw: bool = False, offset: Any = None, exposure: Any = None
    ) -> Any:
        """Return one row of `predict`, with the same bits: a float, or an array of several.

        Parameters
        ----------
        row
            A mapping by name, or a sequence. If the model has no feature names, a short sequence is
            missing in its last places.
        raw
            As for `predict`.
        offset
            A number, or a key of the row.
        exposure
            Likewise.

        Returns
        -------
        float or numpy.ndarray
            An array if there are several classes or quantiles.

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
        >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
        >>> round(model.predict_one({"income": 60, "debt": 2}), 1)
        3.0
        """
        score = self._forest.raw_score(row) if self._plain else None
        if score is None:
            score = self._score_other(row)
        response = self._response
        if response.is_bare and offset is None and exposure is None:
            return score if raw else response.link(score)
        return response.finish(score, raw, *response.terms_of_row(row, offset, exposure))

    def _score_other(self, row: Any) -> Any:
        """Score a row that is not a list, a tuple or a float array of plain numbers."""
        schema = self._state.schema
        self._state.refuse_sparse(row)
        score = self._forest.raw_score(schema.row(row))
        if score is None:
            score = self._forest.raw_score(schema.row(row, plain=False))
        return score

    def encode(self, X: MatrixLike) -> Floats:
        """Return X as the trees read it: one float64 for each row and feature, in C order.

        A level is its position in `levels`, a time is seconds, and missing or unseen is NaN.

        Parameters
        ----------
        X
            The rows, as for `predict`.

        Returns
        -------
        numpy.ndarray
            Of shape (rows, features).

        Examples
        --------
        >>> import monoboost as mb
        >>> model = mb.train({"town": ["Oslo", "Bergen"] * 5}, [1, 2] * 5)
        >>> model.encode({"town": ["Bergen", "Oslo", "Paris"]}).ravel()
        array([ 0.,  1., nan])
        """
        return self._state.columns(Input(X)).by_feature().T.copy()

    def feature_importance(self, kind: Literal["gain", "splits"] = "gain") -> Floats:
        """Return each feature's total "gain", or its number of "splits". Neither is normalised.

        Parameters
        ----------
        kind
            "gain" or "splits".

        Returns
        -------
        numpy.ndarray
            One number for each feature.

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
        >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
        >>> model.feature_names[model.feature_importance().argmax()]
        'income'
        """
        if kind not in ("gain", "splits"):
            raise ValueError(f"kind must be 'gain' or 'splits', not {kind!r}")
        trees = self._state.trees
        return PackedTree(trees.nodes, trees.members).importance(self.n_features, kind == "gain")

    def to_json(self) -> str:
        """Return the text of the model's file.

        Returns
        -------
        str
            One JSON object, in ASCII.

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
        >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
        >>> model.to_json()[:21]
        '{"format":"monoboost"'
        """
        return file_format.to_json(self._state).decode()

    @classmethod
    def from_json(cls, text: str | bytes) -> "Model":
        """Return the model that `to_json` wrote. Raises ValueError if the text is damaged.

        Parameters
        ----------
        text
            The JSON, as text or bytes.

        Returns
        -------
        Model
            It predicts the same bits as the one that was written.

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
        >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
        >>> mb.Model.from_json(model.to_json()).sha256 == model.sha256
        True
        """
        return cls(file_format.from_json(text))

    def save(self, path_or_file: storage.PathOrFile) -> None:
        """Write the model as JSON. A path is replaced atomically.

        Parameters
        ----------
        path_or_file
            A path, or a file that is open for writing.

        Examples
        --------
        >>> import monoboost as mb
        >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
        >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
        >>> model.save("model.json")
        """
        storage.write(path_or_file, file_format.to_json(self._state))

    def __getstate__(self) -> dict[str, Any]:
        return pickling.to_pickled(self._state)

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        Model.__init__(self, pickling.from_pickled(pickled))

    def __repr__(self) -> str:
        state = self._state
        signs = zip(state.schema.labels(), self.monotone, strict=True)
        directions = [f"{name} {direction:+}" for name, direction in signs if direction]
        constrained = f"{len(directions)} constrained"
        if len(directions) > DIRECTIONS_SHOWN:
            directions[DIRECTIONS_SHOWN:] = ["..."]
        if directions:
            constrained += f" ({', '.join(directions)})"

        n_trees = len(state.trees.starts) - 1
        facts = [f"{n_trees} trees", self.loss.name, f"{self.n_features} features", constrained]
        if state.outcome.binary:
            facts.append(f"positive {self.positive!r}")
        if self.classes:
            facts.append(f"{len(self.classes)} classes")
        if state.outcome.offset:
            facts.append("with an offset")
        if state.outcome.exposure:
            facts.append("with an exposure")
        if state.source:
            facts.append(f"from {state.source}")
        if self.best_score is not None:
            facts.append(f"best score {self.best_score:.6g}")
        return f"<monoboost.Model: {', '.join(facts)}>"

    @property
    def sha256(self) -> str:
        """The hash of the model's file, which identifies the model."""
        from hashlib import sha256  # it loads OpenSSL, which would slow the package's import

        self._sha256 = self._sha256 or sha256(file_format.to_json(self._state)).hexdigest()
        return self._sha256

    @property
    def n_features(self) -> int:
        """The number of features."""
        return self._state.schema.n_features

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The column names in training, or None if X was not a table."""
        return self._state.schema.names

    @property
    def levels(self) -> dict[str | int, tuple[Label, ...]]:
        """Each category's labels, by its name or else its position. A label's code is its place."""
        schema = self._state.schema
        return {
            j if schema.names is None else schema.names[j]: feature.levels
            for j, (feature, _) in schema.encoded.items()
            if feature.kind in LABELLED
        }

    @property
    def monotone(self) -> tuple[int, ...]:
        """Each feature's direction, which is +1, -1 or 0."""
        return self._state.monotone

    @property
    def loss(self) -> Loss:
        """The loss that the model was trained with."""
        return self._state.loss

    @property
    def params(self) -> Params:
        """The parameters that the model was trained with."""
        return self._state.params

    @property
    def classes(self) -> tuple[Label, ...] | None:
        """The label of each column of probabilities, under the ordinal or softmax loss."""
        return self._state.outcome.classes

    @property
    def positive(self) -> Label | None:
        """Of two classes, the one whose probability the directions are about; else None.

        It is 1 for labels of 0 and 1. Under the logistic loss, `predict` gives its probability.
        """
        return self._state.positive

    @property
    def base_score(self) -> BaseScore:
        """The raw score before any tree; a tuple if there are several outputs."""
        return self._state.base_score

    @property
    def history(self) -> tuple[float, ...] | None:
        """The validation metric after each round that ran, or None without validation."""
        return self._state.history

    @property
    def best_score(self) -> float | None:
        """The lowest validation metric; from `autofit`, the metric out of fold; else None."""
        return self._state.out_of_fold if self.history is None else min(self.history)

    @property
    def best_iteration(self) -> int | None:
        """The first round with the lowest validation metric, from 0; None without validation."""
        return None if self.history is None else self.history.index(min(self.history))

    @property
    def trees(self) -> tuple[Tree, ...]:
        """The trees, in the order in which they are added. They serve the outputs in turn."""
        if self._trees is None:
            stored = self._state.trees.split()
            self._trees = tuple(Tree(packed, self._state.schema) for packed in stored)
        return self._trees


def load(path_or_file: storage.PathOrFile) -> Model:
    """Return the model in a file that `Model.save` wrote. Raises ValueError if it is damaged.

    Parameters
    ----------
    path_or_file
        A path, or a file that is open for reading.

    Returns
    -------
    Model
        It predicts the same bits as the one that was saved.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> model.save("model.json")
    >>> mb.load("model.json").sha256 == model.sha256
    True
    """
    return Model.from_json(storage.read(path_or_file))


class FittedEstimator(Protocol):
    """One of the scikit-learn estimators, after `fit`."""

    model_: Model


ModelLike: TypeAlias = Model | FittedEstimator


def as_model(source: Any) -> Model:
    """Return a Model, or the one in a fitted estimator."""
    model = getattr(source, "model_", source)
    if not isinstance(model, Model):
        raise TypeError(
            f"expected a Model or a fitted estimator of monoboost's, not {type(source).__name__}. "
            "Another library's model needs import_model first."
        )
    return model


def _unpickle(text: bytes, loss: Loss) -> Model:
    """Open a pickle of format version 1, which names this function by its path."""
    return Model(file_format.from_json(text, loss))
