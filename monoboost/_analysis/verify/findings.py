"""What the verifier found, and how that prints."""

from html import escape
from typing import Any, Literal, NamedTuple, TypeAlias

from monoboost._data.input.values import Label
from monoboost._model.model import Model

Status: TypeAlias = Literal["proved", "violated", "unused", "undecided"]
Witness: TypeAlias = tuple[list[Any], list[Any]]
HEADER = ("Feature", "Direction", "Status", "Because")


class Finding(NamedTuple):
    """The verdict on one feature.

    Attributes
    ----------
    status
        "proved" for all inputs, "violated", "unused" if no tree splits between its ordinary values,
        or "undecided".
    direction
        +1 or -1.
    reason
        How it was settled, in words.
    witness
        If violated, two rows that `predict_one` takes. They differ in this feature alone, and the
        lower value comes first.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> mb.verify(model, {"income": -1}).features["income"].status
    'violated'
    """

    status: Status
    direction: int
    reason: str
    witness: Witness | None = None


class FindingsByFeature(dict[str | int, Finding]):
    """Each constrained feature's finding, by name if it has one. A position works too."""

    names: tuple[str, ...] | None = None

    def __missing__(self, key: Any) -> Finding:
        if self.names and not isinstance(key, str) and 0 <= key < len(self.names):
            return self[self.names[key]]
        raise KeyError(f"{key!r} is not among the constrained features, {list(self)!r:.200}")


class Verification:
    """The result of `verify`.

    Attributes
    ----------
    features
        A `Finding` for each constrained feature, by name or position.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> verification = mb.verify(model)
    >>> verification.holds, list(verification.features)
    (True, ['income'])
    """

    def __init__(
        self, model: Model, findings: dict[int, Finding], is_limited: bool = False
    ) -> None:
        names = model.feature_names
        self._model = model
        self._is_limited = is_limited  # whether the values beside a special code were left out
        self.features = FindingsByFeature()
        self.features.names = names
        for j, finding in sorted(findings.items()):
            key = names[j] if names else j
            self.features[key] = finding

    @property
    def holds(self) -> bool:
        """Whether the predictions keep every direction that was checked.

        Returns
        -------
        bool
            False if any feature is violated or undecided. `bool(verification)` is the same.
        """
        return all(finding.status in ("proved", "unused") for finding in self.features.values())

    @property
    def model_hash(self) -> str:
        """The SHA-256 of the model's file, which ties this result to that file.

        Returns
        -------
        str
            The digest in hexadecimal, as in `Model.sha256`.
        """
        return self._model.sha256

    @property
    def positive(self) -> Label | None:
        """Of two classes, the one whose probability the directions are about.

        Returns
        -------
        label or None
            As in `Model.positive`.
        """
        return self._model.positive

    def __bool__(self) -> bool:
        return self.holds

    def _headline(self) -> str:
        """Return the overall verdict, in one sentence."""
        if self.holds and self._is_limited:
            return "Every direction holds, for all inputs but those that are named below."
        if self.holds:
            return "Every direction holds, for all inputs."
        statuses = [finding.status for finding in self.features.values()]
        counts = []
        for status in ("violated", "undecided"):
            if status in statuses:
                counts.append(f"{statuses.count(status)} {status}")
        return f"The directions are not proved: {', '.join(counts)}."

    def _scope(self) -> list[str]:
        """Return sentences on what the directions are about, and what is held fixed."""
        state = self._model._state
        sentences = []
        if self.positive is not None:
            sentences.append(f"The directions are about the probability of {self.positive!r}.")
        elif state.outcome.classes:
            sentences.append(
                "The directions are about the probability of each class or a higher one, in the "
                f"order {list(state.outcome.classes)!r:.200}."
            )
        for term in ("offset", "exposure"):
            if getattr(state.outcome, term) is not False:
                sentences.append(
                    f"The {term} is held fixed. If it is itself worked out from a constrained "
                    "feature, the prediction with it can still move the wrong way."
                )
        return sentences

    def _rows(self) -> list[tuple[str, ...]]:
        """Return the table's row for each feature, in the columns of HEADER."""
        rows: list[tuple[str, ...]] = []
        for key, finding in self.features.items():
            direction = "increasing" if finding.direction > 0 else "decreasing"
            rows.append((str(key), direction, finding.status, finding.reason))
        return rows

    def __repr__(self) -> str:
        table = _text_table([HEADER, *self._rows()])
        lines = [self._headline(), *self._scope(), *table, f"Model SHA-256: {self.model_hash}"]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        header = _html_row("th", HEADER)
        body = "".join(_html_row("td", row) for row in self._rows())
        scope = escape(" ".join(self._scope()))
        return (
            f"<p><b>{self._headline()}</b> {scope}</p><table>{header}{body}</table>"
            f"<p>Model SHA-256: <code>{self.model_hash}</code></p>"
        )


def _text_table(rows: list[tuple[str, ...]]) -> list[str]:
    """Return a line for each row, with the columns aligned."""
    printable = []
    for row in rows:
        # A line break in a feature's name would break the table.
        printable.append([cell if cell.isprintable() else repr(cell) for cell in row])
    widths = [max(map(len, column)) for column in zip(*printable, strict=True)]
    lines = []
    for cells in printable:
        padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    return lines


def _html_row(tag: str, cells: tuple[str, ...]) -> str:
    elements = [f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells]
    return f"<tr>{''.join(elements)}</tr>"
