"""One self-contained HTML file for whoever must validate a model."""

import base64
import io
import math
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from monoboost import plot
from monoboost._analysis.assessment import Assessment
from monoboost._analysis.explain.curves import Curve
from monoboost._analysis.verify.findings import Verification
from monoboost._analysis.verify.verify import directions_to_check, verify
from monoboost._build_info import __version__
from monoboost._core.binning.columns import Columns
from monoboost._data.features.feature import LABELLED, Feature
from monoboost._data.raw_data import RawData
from monoboost._extras import extra
from monoboost._losses.registry import saved_params
from monoboost._model.io import storage
from monoboost._model.model import Model, ModelLike
from monoboost._plots.calibration import draw_calibration
from monoboost._training.portfolio import CHOSEN
from monoboost._typing import Array, MatrixLike, VectorLike

CURVE_ROWS = 2000  # the most rows that a curve averages over
CALIBRATION_GROUPS = 10
FIGURE_INCHES = (5.2, 3.6)


class FeatureSummary(NamedTuple):
    """One row of the report's table of the data, as text."""

    name: str
    kind: str
    share_missing: str
    share_special: str
    values: str


def report(
    model: ModelLike,
    X: MatrixLike,
    y: VectorLike,
    path: storage.PathOrFile,
    *,
    monotone: Any = None,
    special: Any = None,
    title: str = "Model report",
    **given: Any,
) -> None:
    """Write the data's summary, the parameters, the proof, metrics, calibration and the curves.

    Parameters
    ----------
    model
        A Model or a fitted estimator.
    X
        The rows to assess it on, best ones that it was not trained on.
    y
        Their labels.
    path
        A path, which is replaced atomically, or an open file.
    monotone
        The directions to verify and draw, if not the model's own.
    special
        More special codes, as for `verify`.
    title
        The heading.
    given
        Any of the weight, offset, exposure and group, as for `train`.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> mb.report(model, X, [1, 2, 3, 4] * 10, "report.html")
    """
    jinja = extra("jinja2", "report")
    assessment = Assessment(model, RawData(X, y, **given))
    model = assessment.model
    columns = assessment.rows.columns
    proof = None
    is_asked = monotone is not None or special is not None
    if is_asked or any(directions_to_check(model._state, None)):
        proof = verify(model, monotone, special=special)
    stride = math.ceil(columns.n_rows / CURVE_ROWS)
    curve_rows = np.arange(0, columns.n_rows, stride)
    curves = [] if proof is None else _curve_pictures(assessment, proof, curve_rows)
    history = _picture(partial(plot.history, model)) if model.history else None

    template = resources.files(__package__).joinpath("_report.html").read_text("utf-8")
    page = jinja.Template(template, autoescape=True, undefined=jinja.StrictUndefined).render(
        title=title,
        version=__version__,
        model=model,
        facts=_facts(model),
        proof=proof,
        n_rows=columns.n_rows,
        features=_feature_summaries(model, columns),
        params=_params(model),
        blend=model._state.blend,
        metrics=assessment.metrics(),
        series=assessment.calibration(CALIBRATION_GROUPS),
        calibration=_picture(lambda ax: draw_calibration(ax, assessment, CALIBRATION_GROUPS)),
        importance=_picture(partial(plot.importance, model)),
        history=history,
        curves=curves,
        curve_rows=len(curve_rows),
    )
    storage.write(path, page.encode())


def _curve_pictures(
    assessment: Assessment, proof: Verification, rows: Array
) -> list[tuple[str | int, str]]:
    """Return each verified feature, with a picture of its curve over these rows."""
    model = assessment.model
    columns = assessment.rows.columns.take(rows)
    weight = assessment.weight[rows]
    pictures = []
    for feature in proof.features:
        curve = Curve(model, model._state.schema.position(feature), columns, weight)
        pictures.append((feature, _picture(partial(plot.curve, curve))))
    return pictures


def _picture(draw: Callable[..., Any]) -> str:
    """Return what `draw(ax=...)` draws as a PNG's data URL. Unlike SVG, it can hold no script."""
    figure = extra("matplotlib.figure", "report").Figure(FIGURE_INCHES, layout="constrained")
    image = io.BytesIO()
    draw(ax=figure.subplots())
    figure.savefig(image, format="png", dpi=160, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


def _facts(model: Model) -> dict[str, Any]:
    """Return the table at the top of the report, without the rows that do not apply."""
    state = model._state
    loss_params = [f"{name}={value}" for name, value in saved_params(model.loss).items()]
    facts = {
        "Loss": ", ".join([model.loss.name, *loss_params]),
        "Trees": len(state.trees.starts) - 1,
        "Features": model.n_features,
        "Classes": ", ".join(map(str, model.classes or ())),
        "Positive class": None if model.positive is None else str(model.positive),
        "Offset": _term_text(state.outcome.offset),
        "Exposure": _term_text(state.outcome.exposure),
        "Imported from": state.source,
        "Best validation metric": None if model.best_score is None else f"{model.best_score:.6g}",
    }
    return {name: fact for name, fact in facts.items() if fact}


def _term_text(term: str | bool) -> str | None:
    """Return where training took its offset or exposure from, if it had one."""
    if isinstance(term, str):
        return term  # a column's name
    return "given with the rows" if term else None


def _params(model: Model) -> dict[str, Any]:
    """Return the parameters to list. An imported model's are unknown."""
    state = model._state
    if state.source:
        return {}
    left_out = {"loss", "n_jobs"}
    if state.out_of_fold is not None:  # those that autofit chose have a table of their own
        left_out |= {*CHOSEN, "n_estimators", "early_stopping_rounds"}
    names = [field.name for field in fields(model.params) if field.name not in left_out]
    return {name: getattr(model.params, name) for name in names}


def _feature_summaries(model: Model, columns: Columns) -> list[FeatureSummary]:
    schema = model._state.schema
    buffer = np.empty((1, columns.n_rows))
    summaries = []
    for j, (name, feature) in enumerate(zip(schema.labels(), schema.features, strict=True)):
        columns.copy_to(j, buffer)
        values = buffer[0]
        is_missing = np.isnan(values)
        is_special = np.isin(values, feature.special)
        summary = FeatureSummary(
            name=name,
            kind=feature.kind,
            share_missing=f"{is_missing.mean():.1%}",
            share_special=f"{is_special.mean():.1%}" if feature.special else "",
            values=_describe_values(feature, values[~is_missing & ~is_special]),
        )
        summaries.append(summary)
    return summaries


def _describe_values(feature: Feature, values: Array) -> str:
    """Return the range and the median of ordinary values, or the three commonest levels."""
    if not len(values):
        return ""
    if feature.kind not in LABELLED:
        quantiles = np.quantile(values, [0, 0.5, 1], method="lower")
        low, median, high = map(feature.shown, quantiles.tolist())
        return f"{low} to {high}; median {median}"
    counts = np.bincount(values.astype(np.intp))
    commonest = []
    for code in np.argsort(-counts, kind="stable")[:3].tolist():
        if counts[code]:
            commonest.append(f"{feature.levels[code]} ({counts[code] / len(values):.0%})")
    return f"{len(feature.levels)} levels; most often {', '.join(commonest)}"
