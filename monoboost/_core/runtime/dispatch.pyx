"""Picks the kernels for the best instruction set that the CPU and MONOBOOST_ISA allow."""

from cpython.pycapsule cimport PyCapsule_GetPointer

import os
from importlib import import_module

cdef extern from *:
    """
    #ifdef MONOBOOST_WIDE_KERNELS
    #define HAS __builtin_cpu_supports
    #define MONOBOOST_V3 (HAS("avx2") && HAS("bmi") && HAS("bmi2"))
    #define MONOBOOST_V4 (HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
    #else
    #define MONOBOOST_V3 0
    #define MONOBOOST_V4 0
    #endif
    """
    bint MONOBOOST_V3
    bint MONOBOOST_V4


cdef str choose():
    names = ["baseline", "v3", "v4"]
    limit = os.environ.get("MONOBOOST_ISA") or "v4"
    if limit not in names:
        raise ValueError(f"MONOBOOST_ISA must be one of {', '.join(names)}, not {limit!r}")
    supported = 0
    if MONOBOOST_V3:
        supported = 2 if MONOBOOST_V4 else 1
    return names[min(names.index(limit), supported)]


ISA = choose()
kernels = (<Kernels*>PyCapsule_GetPointer(
    import_module("monoboost._kernels." + ISA).table, "monoboost.kernels"
))[0]
