"""What this installation is and how it will run."""

from typing import Any

from monoboost._core.runtime.dispatch import ISA
from monoboost._core.runtime.thread_pool import OPENMP
from monoboost._threads import thread_count

__version__ = "0.2.0"


def build_info() -> dict[str, Any]:
    """Return the instruction set in use, whether OpenMP is, the default threads and the version.

    Returns
    -------
    dict
        "isa" is "baseline", "v3" for AVX2 or "v4" for AVX-512.

    Examples
    --------
    >>> import monoboost as mb
    >>> sorted(mb.build_info())
    ['isa', 'openmp', 'threads', 'version']
    """
    return {"isa": ISA, "openmp": OPENMP, "threads": thread_count(None), "version": __version__}
