"""A model as one SQL expression."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from monoboost._checks import suggestion, whole_number
from monoboost._data.feature import LABELLED
from monoboost._exchange.exporters.links import EXP_LIMIT, link_of, term_names
from monoboost._exchange.exporters.sql_columns import SqlColumn
from monoboost._exchange.exporters.sql_dialects import DIALECTS, Dialect
from monoboost._losses.links import LinkName
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.trees import Node

GROUP = 50  # terms in one sum. The engines fail near 1,000


def to_sql(
    model: ModelLike,
    dialect: str,
    *,
    table: str | Sequence[str] | None = None,
    raw: bool = False,
    output: int | None = None,
) -> str:
    """Return an expression for the prediction, over columns that are named as in training.

    Parameters
    ----------
    model
        A Model or a fitted estimator. Without names, its columns are x0, x1 and so on.
    dialect
        "duckdb", "postgresql" or "sqlite".
    table
        The name or alias that qualifies each column; or its parts, as (schema, table).
    raw
        Give the raw score, as `predict` does.
    output
        The position of one class or quantile. Without it, several come as an array.

    Returns
    -------
    str
        One SQL expression.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> import sqlite3
    >>> query = f"SELECT {mb.to_sql(model, 'sqlite')} FROM (SELECT 60 AS income, 2 AS debt)"
    >>> round(sqlite3.connect(":memory:").execute(query).fetchone()[0], 1)
    3.0
    """
    model = as_model(model)
    if dialect not in DIALECTS:
        raise ValueError(
            f"dialect must be one of {list(DIALECTS)}.{suggestion(str(dialect), DIALECTS)}"
        )
    sql = DIALECTS[dialect]
    link = link_of(model, raw)
    terms = term_names(model)
    names = model._state.schema.labels()
    name, count = Counter(column.lower() for column in {*names, *terms.values()}).most_common(1)[0]
    if count > 1 and dialect != "postgresql":
        raise ValueError(f"two columns are called {name!r} but for case, which {dialect} ignores")
    parts = [table] if isinstance(table, str) else list(table or ())
    columns = {
        column: ".".join(map(sql.name, [*parts, column])) for column in (*names, *terms.values())
    }
    given = {
        term: sql.without_nan(sql.value(columns[column], "number"))
        for term, column in terms.items()
    }
    trees = _Trees(model, sql, [columns[column] for column in names])
    bases = np.ravel(model.base_score)
    scores = [
        _sum([sql.number(base), *(trees.case(tree.nodes) for tree in model.trees[k :: len(bases)])])
        for k, base in enumerate(bases.tolist())
    ]
    if "offset" in given:
        scores = [f"({score} + {given['offset']})" for score in scores]
    shared = link in ("sort", "softmax", "ordinal")
    found = _linked(
        model, link, sql, list(map(sql.score, range(len(scores)))) if shared else scores
    )
    found = [_finished(model, sql, expression, given.get("exposure"), raw) for expression in found]
    whole = _chosen(found, output, sql, isinstance(model.base_score, tuple) or link == "ordinal")
    whole = sql.with_scores(scores, whole) if shared else whole
    checks = [
        f"{expression} >= 0" if term == "exposure" else f"{expression} IS NOT NULL"
        for term, expression in given.items()
    ]
    checks += trees.checks
    return f"CASE WHEN {_joined(checks, 'AND')} THEN {whole} END" if checks else whole


def _sum(terms: list[str]) -> str:
    return _joined(terms, "+")


def _joined(terms: list[str], operator: str) -> str:
    runs = (terms[k : k + GROUP] for k in range(0, len(terms), GROUP))
    groups = ["(" + f"\n{operator} ".join(run) + ")" for run in runs]
    return groups[0] if len(groups) == 1 else _joined(groups, operator)


def _linked(model: Model, link: LinkName, sql: Dialect, scores: list[str]) -> list[str]:
    """Return an expression for each column of predictions."""
    one = sql.number(1)

    def exp(value: str, limit: float = EXP_LIMIT) -> str:  # PostgreSQL raises on underflow
        return (
            f"EXP({sql.least}({sql.greatest}({value}, {sql.number(-limit)}), {sql.number(limit)}))"
        )

    if link == "sort":
        return [sql.ranked(scores, k) for k in range(len(scores))]
    if link == "softmax":
        return [
            f"({one} / {_sum([exp(f'{other} - {score}', 700) for other in scores])})"
            for score in scores
        ]
    if link == "ordinal":
        above = [
            f"{one} / ({one} + {exp(f'{sql.number(cut)} - {scores[0]}')})"
            for cut in model.loss._link.cut_points
        ]
        return [f"({first} - {second})" for first, second in pairwise([one, *above, sql.number(0)])]
    if link == "sigmoid":
        return [f"({one} / ({one} + {exp(f'-{scores[0]}')}))"]
    return [exp(scores[0])] if link == "exp" else scores


def _finished(model: Model, sql: Dialect, value: str, exposure: str | None, raw: bool) -> str:
    if raw:
        return value if exposure is None else f"({value} + LN(NULLIF({exposure}, 0)))"
    value = value if exposure is None else f"({value} * {exposure})"
    for function, bound in zip((sql.greatest, sql.least), model.params.bounds or (), strict=False):
        value = value if bound is None else f"{function}({value}, {sql.number(bound)})"
    return value


def _chosen(found: list[str], output: int | None, sql: Dialect, several: bool) -> str:
    if output is not None:
        return found[whole_number("output", output, 0, len(found) - 1)]
    if several and not sql.has_arrays:
        raise ValueError(
            f"SQLite has no arrays for the model's {len(found)} outputs, its quantiles or classes. "
            "Ask for each with output=0, output=1 and so on."
        )
    return f"ARRAY[{', '.join(found)}]" if several else found[0]


class _Trees:
    """Writes trees over these columns. `checks` fail for a row that `predict` would refuse."""

    def __init__(self, model: Model, sql: Dialect, columns: list[str]) -> None:
        self._sql = sql
        self._schema = model._state.schema
        used = np.flatnonzero(model.feature_importance("splits")).tolist()
        self._columns = {
            j: SqlColumn(self._schema.features[j], columns[j], self._schema.describe(j), sql)
            for j in used
        }
        self.checks = [check for column in self._columns.values() for check in column.checks]

    def case(self, nodes: tuple[Node, ...]) -> str:
        """Return a tree. Its deeper side goes on in the same CASE, since SQLite nests only 18."""
        nesting = [0] * len(nodes)
        arms = [""] * len(nodes)

        def whole(at: int) -> str:
            return self._sql.number(nodes[at].value) if nodes[at].leaf else f"CASE {arms[at]} END"

        for at, node in reversed(list(enumerate(nodes))):
            if node.leaf:
                arms[at] = f"ELSE {whole(at)}"
                continue
            test, other = (node.right, node.left) if node.default_left else (node.left, node.right)
            condition = self._without_missing(node)
            if nesting[test] > nesting[other]:
                test, other, condition = other, test, f"({condition}) IS NOT TRUE"
            nesting[at] = max(nesting[test] + 1, nesting[other])
            arms[at] = f"WHEN {condition} THEN {whole(test)} {arms[other]}"
        return whole(0)

    def _without_missing(self, node: Node) -> str:
        """Return a condition that is true exactly on the side that missing values do not take."""
        sql = self._sql
        feature = self._schema.features[node.feature]
        column = self._columns[node.feature]
        if feature.kind in LABELLED:
            positions = range(len(feature.levels))
            left = set(node.members or [k for k in positions if k <= node.threshold])
            return column.is_among({k for k in positions if (k in left) != node.default_left})
        value = sql.without_nan(column.value) if node.default_left else column.value

        def listed(codes: Iterable[float]) -> str:
            return f"({', '.join(map(sql.number, codes))})"

        if node.members:
            return f"{value} {'NOT IN' if node.default_left else 'IN'} {listed(node.members)}"
        condition = f"{value} {'>' if node.default_left else '<='} {sql.number(node.threshold)}"
        # Name only the special codes that the comparison would send the wrong way.
        goes_left = {code: code in (node.special_left or ()) for code in feature.special}
        wrong = [code for code, left in goes_left.items() if left != (code <= node.threshold)]
        if removed := [code for code in wrong if goes_left[code] == node.default_left]:
            condition += f" AND {value} NOT IN {listed(removed)}"
        if added := [code for code in wrong if goes_left[code] != node.default_left]:
            condition += f" OR {value} IN {listed(added)}"
        return condition
