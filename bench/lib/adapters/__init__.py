"""One adapter for each library, and the list of the peers."""

from collections.abc import Sequence
from importlib import import_module

from lib.adapters.base import Adapter

# Each has a module NAME_adapter here, with an ADAPTER. The first is the baseline for losses.
PEERS = (
    "xgboost",
    "hessboost",
    "lightgbm",
    "sklearn",
    "catboost",
)


def load_peers(skip: Sequence[str] = ()) -> list[Adapter]:
    """Return the peers' adapters. One that is skipped need not be installed."""
    names = [name for name in PEERS if name not in skip]
    return [import_module(f"lib.adapters.{name}_adapter").ADAPTER for name in names]
