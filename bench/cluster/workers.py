"""The cluster that these benchmarks run on: workers of one thread each, on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager

from distributed import Client, LocalCluster

WORKERS = 2


@contextmanager
def local_client(memory_limit: float = 0) -> Iterator[Client]:
    """Start the workers, each with a limit in bytes, or with none if that is 0."""
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=memory_limit,
        host="127.0.0.1",
        dashboard_address=None,
    )
    with cluster, Client(cluster) as client:
        yield client
