"""Reason codes: what counts most against each row."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from monoboost._analysis.explain.shapley import explain
from monoboost._checks import whole_number
from monoboost._data.features.schema import Schema
from monoboost._data.input.tables import table_like
from monoboost._model.model import ModelLike, as_model
from monoboost._typing import Array, MatrixLike

ROUNDING = 1e-12  # of a row's largest contribution; a smaller one is no reason


def reasons(
    model: ModelLike,
    X: MatrixLike,
    reference: MatrixLike,
    *,
    top: int = 4,
    adverse: str = "high",
    groups: Mapping[str, Any] | None = None,
    output: int | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Return each row's largest adverse Shapley values, in the same kind of table as X.

    Its columns are reason_1, contribution_1, reason_2 and so on. They are null where a row has
    fewer adverse contributions. For an array, it is a structured array.

    Parameters
    ----------
    model
        A Model or a fitted estimator.
    X
        The rows.
    reference
        The population that they are compared with, such as approved applicants.
    top
        The most reasons for a row.
    adverse
        "high" if a high score is bad, as for default, or "low".
    groups
        For each further reason, the columns whose contributions add up to it.
    output
        The class or quantile, if the model has several.
    n_jobs
        The most threads.

    Returns
    -------
    table
        A row for each row of X.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> applicant = {"income": [20], "debt": [5]}
    >>> str(mb.reasons(model, applicant, X, top=1, adverse="low")["reason_1"][0])
    'income'
    """
    model = as_model(model)
    top = whole_number("top", top, 1, 1000)
    if reference is None:
        raise ValueError("reasons needs a reference: the rows that each row is compared with")
    if adverse not in ("high", "low"):
        raise ValueError(f"adverse must be 'high' or 'low', not {adverse!r}")
    members = _features_by_reason(model._state.schema, groups or {})
    shapley = explain(model, X, reference, n_jobs=n_jobs).of_output(output).values
    sums = [shapley[:, features].sum(axis=1) for features in members.values()]
    contributions = np.column_stack(sums)  # rows by reasons
    harm = contributions if adverse == "high" else -contributions
    min_harm = ROUNDING * np.abs(shapley).max(axis=1)
    worst_first = np.argsort(-harm, axis=1, kind="stable")

    n_reasons = len(members)
    names = np.array([*members, None], object)  # position -1 is for no reason
    rows = np.arange(len(contributions))
    columns: dict[str, Array] = {}
    for rank in range(top):
        # `top` may exceed the number of reasons. The columns past that are all null.
        chosen = worst_first[:, min(rank, n_reasons - 1)]
        is_reason = (harm[rows, chosen] > min_harm) & (rank < n_reasons)
        amounts = contributions[rows, chosen]
        columns[f"reason_{rank + 1}"] = names[np.where(is_reason, chosen, -1)]
        columns[f"contribution_{rank + 1}"] = np.where(is_reason, amounts, np.nan)
    return table_like(X, columns)


def _features_by_reason(schema: Schema, groups: Mapping[str, Any]) -> dict[str, list[int]]:
    """Return the features of each reason, in column order. An ungrouped one is its own reason."""
    if not isinstance(groups, Mapping) or any(isinstance(names, str) for names in groups.values()):
        raise TypeError("groups must be a dict from a reason's name to a list of columns")
    group_of: dict[int, str] = {}
    for name, features in groups.items():
        for feature in features:
            j = schema.position(feature, "groups")
            first_group = group_of.setdefault(j, str(name))
            if first_group != str(name):
                raise ValueError(
                    f"groups: {schema.describe(j)} is in both {first_group!r} and {name!r}"
                )
    members: dict[str, list[int]] = {}
    for j, label in enumerate(schema.labels()):
        if j not in group_of and label in group_of.values():
            raise ValueError(f"groups: {label!r} is also the name of a column outside that group")
        reason = group_of.get(j, label)
        members.setdefault(reason, []).append(j)
    return members
