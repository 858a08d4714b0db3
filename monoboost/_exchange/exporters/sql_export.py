"""A model as one SQL expression."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from monoboost._checks import suggestion, whole_number
from monoboost._data.features.feature import LABELLED, Feature
from monoboost._exchange.exporters.links import EXP_LIMIT, link_of, term_names
from monoboost._exchange.exporters.sql_columns import SqlColumn
from monoboost._exchange.exporters.sql_dialects import DIALECTS, Dialect
from monoboost._losses.links import LinkName
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.trees import Node

MAX_TERMS = 50  # within one pair of brackets. The engines fail near 1,000
SOFTMAX_EXP_LIMIT = 700.0  # lower than EXP_LIMIT, so that a sum of such terms stays finite
LINKS_THAT_REUSE_SCORES = ("sort", "softmax", "ordinal")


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
    all_names = [*names, *terms.values()]
    if dialect != "postgresql":
        _refuse_names_equal_but_for_case(all_names, dialect)
    qualifiers = [table] if isinstance(table, str) else list(table or ())
    columns = {name: ".".join(map(sql.name, [*qualifiers, name])) for name in all_names}
    term_values = {}
    for term, name in terms.items():
        term_values[term] = sql.without_nan(sql.value(columns[name], "number"))
    offset = term_values.get("offset")
    exposure = term_values.get("exposure")

    writer = _CaseWriter(model, sql, [columns[name] for name in names])
    scores = _raw_scores(model, sql, writer, offset)
    # A score holds all its trees, so where the link uses it several times, it gets a name.
    names_scores = link in LINKS_THAT_REUSE_SCORES
    operands = [sql.score(k) for k in range(len(scores))] if names_scores else scores
    outputs = []
    for value in _apply_link(model, link, sql, operands):
        outputs.append(_apply_exposure_and_bounds(model, sql, value, exposure, raw))
    is_vector = isinstance(model.base_score, tuple) or link == "ordinal"
    result = _select_output(outputs, output, sql, is_vector)
    if names_scores:
        result = sql.with_scores(scores, result)

    # An expression cannot raise, so a row that `predict` would refuse gives NULL.
    checks = []
    if offset is not None:
        checks.append(f"{offset} IS NOT NULL")
    if exposure is not None:
        checks.append(f"{exposure} >= 0")
    checks += writer.checks
    if not checks:
        return result
    return f"CASE WHEN {_joined(checks, 'AND')} THEN {result} END"


def _refuse_names_equal_but_for_case(names: list[str], dialect: str) -> None:
    counts = Counter(name.lower() for name in set(names))
    name, count = counts.most_common(1)[0]
    if count > 1:
        raise ValueError(f"two columns are called {name!r} but for case, which {dialect} ignores")


def _raw_scores(model: Model, sql: Dialect, writer: "_CaseWriter", offset: str | None) -> list[str]:
    """Return, for each output, the sum of its base score, its trees and the offset."""
    bases = np.ravel(model.base_score).tolist()
    scores = []
    for k, base in enumerate(bases):
        trees = model.trees[k :: len(bases)]  # the outputs' trees take turns
        cases = [writer.case(tree.nodes) for tree in trees]
        score = _joined([sql.number(base), *cases], "+")
        scores.append(score if offset is None else f"({score} + {offset})")
    return scores


def _joined(terms: list[str], operator: str) -> str:
    """Join terms by an operator, in nested brackets of at most MAX_TERMS each."""
    groups = []
    for start in range(0, len(terms), MAX_TERMS):
        group = f"\n{operator} ".join(terms[start : start + MAX_TERMS])
        groups.append(f"({group})")
    return groups[0] if len(groups) == 1 else _joined(groups, operator)


def _exp(sql: Dialect, value: str, limit: float = EXP_LIMIT) -> str:
    """Return exp of a value that is clipped first, since PostgreSQL raises on underflow."""
    at_least = f"{sql.greatest}({value}, {sql.number(-limit)})"
    return f"EXP({sql.least}({at_least}, {sql.number(limit)}))"


def _apply_link(model: Model, link: LinkName, sql: Dialect, scores: list[str]) -> list[str]:
    """Return an expression for each column of predictions."""
    one = sql.number(1)
    if link == "exp":
        return [_exp(sql, scores[0])]
    if link == "sigmoid":
        odds_against = _exp(sql, f"-{scores[0]}")
        return [f"({one} / ({one} + {odds_against}))"]
    if link == "sort":
        return [sql.ranked(scores, k) for k in range(len(scores))]
    if link == "softmax":  # p_k = 1 / sum over j of exp(s_j - s_k)
        probabilities = []
        for score in scores:
            ratios = [_exp(sql, f"{other} - {score}", SOFTMAX_EXP_LIMIT) for other in scores]
            probabilities.append(f"({one} / {_joined(ratios, '+')})")
        return probabilities
    if link == "ordinal":  # P(y = k) = P(y >= k) - P(y > k), with P(y > k) = sigmoid(s - cut_k)
        cumulative = [one]
        for cut in model.loss._link.cut_points:
            odds_against = _exp(sql, f"{sql.number(cut)} - {scores[0]}")
            cumulative.append(f"{one} / ({one} + {odds_against})")
        cumulative.append(sql.number(0))
        return [f"({at_or_above} - {above})" for at_or_above, above in pairwise(cumulative)]
    return scores


def _apply_exposure_and_bounds(
    model: Model, sql: Dialect, value: str, exposure: str | None, raw: bool
) -> str:
    if raw:  # LN(0) would be an error, so it gives NULL
        return value if exposure is None else f"({value} + LN(NULLIF({exposure}, 0)))"
    if exposure is not None:
        value = f"({value} * {exposure})"
    low, high = model.params.bounds or (None, None)
    if low is not None:
        value = f"{sql.greatest}({value}, {sql.number(low)})"
    if high is not None:
        value = f"{sql.least}({value}, {sql.number(high)})"
    return value


def _select_output(outputs: list[str], position: int | None, sql: Dialect, is_vector: bool) -> str:
    """Return the output that the user asked for; without a choice, an array of several."""
    if position is not None:
        return outputs[whole_number("output", position, 0, len(outputs) - 1)]
    if not is_vector:
        return outputs[0]
    if not sql.has_arrays:
        raise ValueError(
            f"SQLite has no arrays for the model's {len(outputs)} outputs, its quantiles or "
            "classes. Ask for each with output=0, output=1 and so on."
        )
    return f"ARRAY[{', '.join(outputs)}]"


class _CaseWriter:
    """Writes trees as CASE expressions over these columns.

    Attributes
    ----------
    checks
        Conditions that fail for a row which `predict` would refuse.
    """

    def __init__(self, model: Model, sql: Dialect, columns: list[str]) -> None:
        schema = model._state.schema
        self._sql = sql
        self._features = schema.features
        self._columns: dict[int, SqlColumn] = {}
        self.checks: list[str] = []
        used = np.flatnonzero(model.feature_importance("splits"))
        for j in used.tolist():
            self._columns[j] = SqlColumn(schema.features[j], columns[j], schema.describe(j), sql)
            self.checks += self._columns[j].checks

    def case(self, nodes: tuple[Node, ...]) -> str:
        """Return one tree.

        A split is "WHEN condition THEN <one subtree> <the other subtree's clauses>". Only the first
        needs a CASE of its own. SQLite nests only 18 of those, so the shallower subtree goes there.
        """
        clauses = [""] * len(nodes)  # of each subtree, what goes between CASE and END
        nesting = [0] * len(nodes)  # and how deep the CASEs within those go

        def subtree(position: int) -> str:
            if nodes[position].leaf:
                return self._sql.number(nodes[position].value)
            return f"CASE {clauses[position]} END"

        for position in reversed(range(len(nodes))):  # children before their parents
            node = nodes[position]
            if node.leaf:
                clauses[position] = f"ELSE {subtree(position)}"
                continue
            # A comparison with NULL is never true, so missing values fall through to `rest`.
            condition = self._condition(node)
            matched = node.right if node.default_left else node.left
            rest = node.left if node.default_left else node.right
            if nesting[matched] > nesting[rest]:
                matched, rest = rest, matched
                condition = f"({condition}) IS NOT TRUE"  # unlike NOT, this takes in NULL
            nesting[position] = max(nesting[matched] + 1, nesting[rest])
            clauses[position] = f"WHEN {condition} THEN {subtree(matched)} {clauses[rest]}"
        return subtree(0)

    def _condition(self, node: Node) -> str:
        """Return a condition that is true exactly on the side that missing values do not take."""
        feature = self._features[node.feature]
        column = self._columns[node.feature]
        if feature.kind in LABELLED:
            levels = range(len(feature.levels))
            left = set(node.members or [k for k in levels if k <= node.threshold])
            return column.is_among(set(levels) - left if node.default_left else left)

        # NaN compares above every number, so it only needs care where missing goes left.
        value = self._sql.without_nan(column.value) if node.default_left else column.value
        if node.members:
            operator = "NOT IN" if node.default_left else "IN"
            return f"{value} {operator} {self._listed(node.members)}"
        return self._threshold_condition(node, feature, value)

    def _threshold_condition(self, node: Node, feature: Feature, value: str) -> str:
        """Return the comparison, corrected for the special codes that it would misroute."""
        excluded = []
        included = []
        for code in feature.special:
            goes_left = code in (node.special_left or ())
            if goes_left == (code <= node.threshold):
                continue
            if goes_left == node.default_left:
                excluded.append(code)
            else:
                included.append(code)

        operator = ">" if node.default_left else "<="
        condition = f"{value} {operator} {self._sql.number(node.threshold)}"
        if excluded:
            condition += f" AND {value} NOT IN {self._listed(excluded)}"
        if included:
            condition += f" OR {value} IN {self._listed(included)}"
        return condition

    def _listed(self, codes: Iterable[float]) -> str:
        return f"({', '.join(map(self._sql.number, codes))})"
