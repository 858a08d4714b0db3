"""What a model remembers of its labels, so that later ones are read alike."""

from typing import NamedTuple

from monoboost._data.input.values import Label


class Outcome(NamedTuple):
    """What the labels were.

    Attributes
    ----------
    classes
        The label of each column of probabilities, under the ordinal or softmax loss.
    offset
        False if unused, else its column's name or True.
    exposure
        Likewise.
    binary
        Under a loss with one probability, the labels that stand for 0 and for 1. None if the labels
        were those numbers.
    """

    classes: tuple[Label, ...] | None = None
    offset: str | bool = False
    exposure: str | bool = False
    binary: tuple[Label, ...] | None = None

    @property
    def labels(self) -> tuple[Label, ...] | None:
        """The labels that y may hold, in the order of their numbers; None if it holds numbers."""
        return self.classes or self.binary
