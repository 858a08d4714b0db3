"""The parameters of a fit, and the checks of each kind of field."""

from monoboost._params.params import ADDED_FIELDS, MAX_DEPTH, Params

__all__ = ["ADDED_FIELDS", "MAX_DEPTH", "Params"]
