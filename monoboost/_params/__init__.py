"""The parameters of a fit, and the checks of each kind of field.

Pickles of format version 1 name `Params` by this package's path.
"""

from monoboost._params.params import ADDED_FIELDS, MAX_DEPTH, Params

__all__ = ["ADDED_FIELDS", "MAX_DEPTH", "Params"]
