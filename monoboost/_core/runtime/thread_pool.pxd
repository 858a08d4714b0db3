from monoboost._core.runtime.memory cimport Arena

ctypedef void (*Task)(void* context, Py_ssize_t index, int thread) noexcept nogil

cdef extern from *:
    """
    #if defined(_MSC_VER) && !defined(__clang__)
    #include <intrin.h>
    #define monoboost_fetch_add(counter, n) _InterlockedExchangeAdd64(counter, n)
    #else
    #define monoboost_fetch_add(counter, n) __atomic_fetch_add(counter, n, __ATOMIC_ACQ_REL)
    #endif
    """
    long long fetch_add "monoboost_fetch_add"(long long* counter, long long n) noexcept nogil


cdef struct TaskQueue:
    # The tasks of one call to `run`, cut into a range for each thread.
    Task task
    void* context
    long long count
    int n_ranges
    long long finished
    double started
    double alone_seconds  # what the caller would have taken alone, at the pace of its own tasks
    long long* claims  # on each core, if the threads may have slept
    long long awake


cdef struct ThreadRecord:
    # Whether threads have lately saved time. A new one is all zeros.
    double credit  # the seconds that they have saved, up to a cap
    double alone_until  # until this time, only long work is shared


cdef class ThreadPool:
    cdef readonly int size
    cdef bint has_room
    cdef double last_poll
    cdef double last_shared
    cdef ThreadRecord record
    cdef long long interrupted
    cdef Arena arena
    cdef long long* cursors

    cdef int run(self, Task task, void* context, Py_ssize_t count, double cost) except -1 nogil
    cdef void share(self, TaskQueue* queue) noexcept nogil
    cdef void record_saving(self, double saved) noexcept nogil
    cdef bint should_stop(self, int thread) noexcept nogil


cdef inline Py_ssize_t pieces(Py_ssize_t total, Py_ssize_t size) noexcept nogil:
    """Return how many pieces of `size` cover `total`: their ratio, rounded up."""
    return (total + size - 1) // size
