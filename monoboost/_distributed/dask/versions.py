"""The releases of distributed that work. A fit uses parts of it that are not public."""

from operator import attrgetter
from typing import Any

import distributed
from packaging.version import Version

OLDEST_TESTED = "2025.7.0"
NEWEST_TESTED = "2026.11.0"
# What the exchange between the workers needs of each.
WORKER_PARTS = (
    "active_keys",
    "get_current_task",
    "handlers",
    "loop.asyncio_loop",
    "rpc",
    "state.nthreads",
    "state.tasks",
    "status.name",
)


def fault_of(dask_worker: Any) -> str | None:
    """Return what is wrong with a worker's distributed, if anything. A newer release may work."""
    version = distributed.__version__
    if Version(version) < Version(OLDEST_TESTED):
        return f"distributed {version}, which is too old"
    for part in WORKER_PARTS:
        try:
            attrgetter(part)(dask_worker)
        except AttributeError:
            return f"distributed {version}, which has no Worker.{part}"
    return None


def refuse_unsuited_workers(client: Any) -> None:
    """Raise RuntimeError before a fit starts, if it would fail for its release of distributed."""
    for address, fault in client.run(fault_of, on_error="ignore").items():
        if fault is not None:
            raise RuntimeError(
                f"the worker {address} runs {fault}. monoboost.dask is tested with distributed "
                f"{OLDEST_TESTED} and {NEWEST_TESTED}: install one of those, or one between them."
            )
