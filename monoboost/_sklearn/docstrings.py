"""The estimators' parameters are the fields of Params, so they share its descriptions."""

import inspect
from typing import TypeVar

from monoboost._params import Params

Estimator = TypeVar("Estimator", bound=type)

ATTRIBUTES = "\nAttributes\n----------\n"
PARAMETERS = "\nParameters\n----------\n"
EXAMPLES = "\nExamples\n--------\n"


def describes_params(estimator: Estimator) -> Estimator:
    """Put a section on every parameter into a docstring, ahead of its attributes."""
    _, _, fields = (inspect.getdoc(Params) or "").partition(ATTRIBUTES)
    fields, _, _ = fields.partition(EXAMPLES)
    docstring = inspect.getdoc(estimator) or ""
    estimator.__doc__ = docstring.replace(ATTRIBUTES, PARAMETERS + fields + ATTRIBUTES)
    return estimator
