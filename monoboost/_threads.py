"""How many threads a call uses."""

import math
import os
import time
from functools import cache, lru_cache
from pathlib import Path

from monoboost._checks import whole_number
from monoboost._core.runtime.thread_pool import processors, thread_limit

MAX_THREADS = 256


def checked_n_jobs(n_jobs: object) -> int | None:
    """Return None, -1 or a positive count."""
    if n_jobs is None:
        return None
    count = whole_number("n_jobs", n_jobs, -math.inf)
    if count < 1 and count != -1:
        raise ValueError(f"n_jobs must be at least 1, or -1 or None for every core, not {count}")
    return count


def thread_count(n_jobs: int | None) -> int:
    """Return the threads for a checked `n_jobs`; never more than there are cores to run them."""
    if n_jobs == 1:
        return 1
    wanted = thread_limit() if n_jobs is None or n_jobs == -1 else n_jobs
    return min(wanted, usable_cores())


def usable_cores(root: Path = Path("/")) -> int:
    """Return the cores that the CPU affinity and every enclosing cgroup's quota allow."""
    return min(processors(), _quota(root, int(time.monotonic())))


@lru_cache(maxsize=1)
def _quota(root: Path, second: int) -> int:
    """Read once a second, since that can take as long as predicting a thousand rows."""
    cores = MAX_THREADS
    for files in _quota_files(root):
        try:
            quota, period = b" ".join(file.read_bytes() for file in files).split()
        except OSError:  # the group has been removed
            continue
        if quota.isdigit():  # "max" and "-1" mean no quota
            cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


@cache
def _quota_files(root: Path) -> list[tuple[Path, ...]]:
    """Find the files that hold a quota and its period, under cgroups 2 or 1."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return []
    found = []
    for line in memberships:
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        relative = Path(group.lstrip("/"))
        found += [
            tuple(mount / folder / name for name in names)
            for folder in (relative, *relative.parents)
        ]
    # Unlike Path.exists, os.access does not raise for a folder that may not be entered.
    return [files for files in found if os.access(files[0], os.R_OK)]
