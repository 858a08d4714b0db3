"""One self-contained HTML file for whoever must validate a model."""

import base64
import io
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from importlib import resources
from typing import Any

import numpy as np

from monoboost import plot
from monoboost._analysis.assessment import Assessment
from monoboost._analysis.explain.curves import Curve
from monoboost._analysis.verify.verify import directions_to_check, verify
from monoboost._build_info import __version__
from monoboost._core.binning.columns import Columns
from monoboost._data.feature import LABELLED, Feature
from monoboost._extras import extra
from monoboost._losses.registry import saved_params
from monoboost._model.io import storage
from monoboost._model.model import Model, ModelLike
from monoboost._model.rows import RawData
from monoboost._plots.calibration import draw_calibration
from monoboost._training.portfolio import CHOSEN
from monoboost._typing import Array, MatrixLike, VectorLike

CURVE_ROWS = 2000
BINS = 10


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
    schema = model._state.schema
    proof = None
    is_asked = monotone is not None or special is not None
    if is_asked or any(directions_to_check(model._state, None)):
        proof = verify(model, monotone, special=special)
    constrained = [] if proof is None else list(proof.features)
    some = np.arange(0, columns.n_rows, -(-columns.n_rows // CURVE_ROWS))
    curves = [
        _picture(
            partial(
                plot.curve,
                Curve(model, schema.position(key), columns.take(some), assessment.weight[some]),
            )
        )
        for key in constrained
    ]
    template = resources.files(__package__).joinpath("_report.html").read_text("utf-8")
    page = jinja.Template(template, autoescape=True, undefined=jinja.StrictUndefined).render(
        title=title,
        version=__version__,
        model=model,
        facts=_facts(model),
        proof=proof,
        n_rows=columns.n_rows,
        features=_summary(model, columns),
        params=_params(model),
        blend=model._state.blend,
        metrics=assessment.metrics(),
        series=assessment.calibration(BINS),
        calibration=_picture(lambda ax: draw_calibration(ax, assessment, BINS)),
        importance=_picture(partial(plot.importance, model)),
        history=model.history and _picture(partial(plot.history, model)),
        curves=list(zip(constrained, curves, strict=True)),
        curve_rows=len(some),
    )
    storage.write(path, page.encode())


def _picture(draw: Callable[..., Any]) -> str:
    """Return a data URL. As an image, nothing in the picture can run."""
    figure = extra("matplotlib.figure", "report").Figure((5.2, 3.6), layout="constrained")
    image = io.BytesIO()
    draw(ax=figure.subplots())
    figure.savefig(image, format="png", dpi=160, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


def _facts(model: Model) -> dict[str, Any]:
    state = model._state
    facts = {
        "Loss": ", ".join(
            [model.loss.name, *(f"{k}={v}" for k, v in saved_params(model.loss).items())]
        ),
        "Trees": len(state.trees.starts) - 1,
        "Features": model.n_features,
        "Classes": model.classes and ", ".join(map(str, model.classes)),
        "Positive class": None if model.positive is None else str(model.positive),
        "Offset": state.outcome.offset,
        "Exposure": state.outcome.exposure,
        "Imported from": state.source,
        "Best validation metric": None if model.best_score is None else f"{model.best_score:.6g}",
    }
    return {
        name: "given with the rows" if fact is True else fact
        for name, fact in facts.items()
        if fact
    }


def _params(model: Model) -> dict[str, Any]:
    """Those of an imported model are not known, and those that autofit chose have a table."""
    state = model._state
    if state.source:
        return {}
    left_out = {"loss", "n_jobs"}
    if state.out_of_fold is not None:
        left_out |= {*CHOSEN, "n_estimators", "early_stopping_rounds"}
    names = [field.name for field in fields(model.params) if field.name not in left_out]
    return {name: getattr(model.params, name) for name in names}


def _summary(model: Model, columns: Columns) -> list[tuple[str, str, str, str, str]]:
    schema = model._state.schema
    values = np.empty((1, columns.n_rows))
    rows = []
    for j, (name, feature) in enumerate(zip(schema.labels(), schema.features, strict=True)):
        columns.copy_to(j, values)
        missing = np.isnan(values[0])
        special = np.isin(values[0], feature.special)
        shares = f"{missing.mean():.1%}", f"{special.mean():.1%}" if feature.special else ""
        rows.append((name, feature.kind, *shares, _spread(feature, values[0][~missing & ~special])))
    return rows


def _spread(feature: Feature, values: Array) -> str:
    if not len(values):
        return ""
    if feature.kind not in LABELLED:
        low, middle, high = map(
            feature.shown, np.quantile(values, [0, 0.5, 1], method="lower").tolist()
        )
        return f"{low} to {high}; median {middle}"
    counts = np.bincount(values.astype(np.intp))
    common = [k for k in np.argsort(-counts, kind="stable")[:3].tolist() if counts[k]]
    shown = ", ".join(f"{feature.levels[k]} ({counts[k] / len(values):.0%})" for k in common)
    return f"{len(feature.levels)} levels; most often {shown}"
