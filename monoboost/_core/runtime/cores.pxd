# Keeps the threads of a pool on separate cores.
#
# In a virtual machine, Linux often wakes a thread on its waker's core although another is idle.
# OpenMP spins while it waits, so the two then take turns of several milliseconds.

from libc.limits cimport CHAR_BIT
from libc.string cimport memset

from monoboost._core.runtime.thread_pool cimport fetch_add

cdef extern from *:
    """
    #ifdef __linux__
    #include <sched.h>
    #define monoboost_core() sched_getcpu()
    #define monoboost_get_cores(size, mask) sched_getaffinity(0, size, (cpu_set_t*)(mask))
    #define monoboost_set_cores(size, mask) sched_setaffinity(0, size, (cpu_set_t*)(mask))
    #else
    #define monoboost_core() (-1)
    #define monoboost_get_cores(size, mask) (-1)
    #define monoboost_set_cores(size, mask) (-1)
    #endif
    """
    int current_core "monoboost_core"() noexcept nogil
    int get_cores "monoboost_get_cores"(size_t size, unsigned long* mask) noexcept nogil
    int set_cores "monoboost_set_cores"(size_t size, const unsigned long* mask) noexcept nogil

cdef enum:
    MAX_CORES = 1024
    MASK_LONGS = MAX_CORES >> 5


cdef inline void claim_core(long long* claims) noexcept nogil:
    """Count this thread on its core. If another was there first, move to an unclaimed one."""
    cdef unsigned long allowed[MASK_LONGS]
    cdef unsigned long one[MASK_LONGS]
    cdef int _
    cdef int core = current_core()
    cdef int bits = CHAR_BIT * sizeof(long)
    if not 0 <= core < MAX_CORES or fetch_add(claims + core, 1) == 0:
        return
    if get_cores(sizeof(allowed), allowed) < 0:
        return
    memset(one, 0, sizeof(one))
    for _ in range(1, MAX_CORES):
        core = (core + 1) % MAX_CORES
        if (allowed[core // bits] >> (core % bits)) & 1 and fetch_add(claims + core, 1) == 0:
            # Pinning the thread moves it at once. Its old mask then leaves it there, but free.
            one[core // bits] = 1UL << (core % bits)
            set_cores(sizeof(one), one)
            set_cores(sizeof(allowed), allowed)
            return
