"""The only place that starts threads. It also looks for Ctrl-C while they work."""

from cpython.time cimport monotonic
from cython.parallel cimport parallel, threadid
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from monoboost._core.runtime.cores cimport MAX_CORES, claim_core

import os

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define MONOBOOST_OPENMP 1
    #else
    #define MONOBOOST_OPENMP 0
    #define omp_get_max_threads() 1
    #define omp_get_num_procs() 1
    #define omp_get_num_threads() 1
    #endif

    #ifdef _WIN32
    #define WIN32_LEAN_AND_MEAN
    #define NOMINMAX
    #include <windows.h>
    #define sched_yield() SwitchToThread()
    #else
    #include <sched.h>
    #endif

    #if defined(_OPENMP) && defined(__ELF__)
    /* LLVM's and Intel's runtimes, known by a function of their own, keep their threads when
       paused, and importing scikit-learn turns off their own handling of a fork. */
    extern int kmp_get_blocktime(void);
    #pragma weak kmp_get_blocktime
    #pragma weak omp_pause_resource_all
    #define MONOBOOST_CAN_PAUSE (omp_pause_resource_all != NULL && kmp_get_blocktime == NULL)
    #define monoboost_pause() omp_pause_resource_all(omp_pause_soft)
    #else
    #define MONOBOOST_CAN_PAUSE 0
    #define monoboost_pause() 0
    #endif
    """
    bint MONOBOOST_OPENMP
    bint MONOBOOST_CAN_PAUSE
    int omp_get_max_threads() noexcept nogil
    int omp_get_num_procs() noexcept nogil
    int omp_get_num_threads() noexcept nogil
    int sched_yield() noexcept nogil
    int pause_threads "monoboost_pause"() noexcept nogil

cdef extern from "Python.h":
    int PyErr_CheckSignals() noexcept  # leaves the exception set, for ThreadPool.run to report

cdef enum:
    CURSOR_STRIDE = 16  # so that no two threads' cursors share a cache line
    STACK_BYTES = 9 << 20

cdef double POLL_SECONDS = 0.05
cdef double SERIAL_COST = 6000  # nanoseconds of work that are not worth sharing
cdef double AWAKE_SECONDS = 0.0005  # for so long, a thread without work is sure not to sleep
cdef double MAX_CREDIT = 0.02  # seconds saved by threads that may excuse a later delay
cdef double OVERDRAFT = 0.002  # seconds that they may lose before they have saved any
cdef double BACK_OFF = 20  # seconds alone for each second lost
cdef double SURE_COST = 3e7  # nanoseconds of work, beside which no wait for a thread matters
cdef bint threads_work = MONOBOOST_OPENMP

OPENMP = MONOBOOST_OPENMP


cdef void drain(ThreadPool pool, TaskQueue* queue, int thread) noexcept nogil:
    """Work through the thread's own range of tasks, then help with the others."""
    cdef long long index, start, stop
    cdef long long done = 0
    cdef int step, owner
    cdef double began = monotonic() if thread == 0 else 0
    for step in range(queue.n_ranges):
        owner = (thread + step) % queue.n_ranges
        start = queue.count * owner // queue.n_ranges
        stop = queue.count * (owner + 1) // queue.n_ranges
        while True:
            index = start + fetch_add(pool.cursors + owner * CURSOR_STRIDE, 1)
            if index >= stop:
                break
            if not pool.should_stop(thread):
                queue.task(queue.context, index, thread)
            done += 1
    fetch_add(&queue.finished, done)
    if thread == 0 and done > 0:
        queue.alone_seconds = (monotonic() - began) * queue.count / done
    # The caller's thread waits here rather than at the barrier, so that it can see Ctrl-C.
    while thread == 0 and (<volatile long long*>&queue.finished)[0] < queue.count:
        pool.should_stop(0)
        sched_yield()


cdef void take_part(ThreadPool pool, TaskQueue* queue, int thread) noexcept nogil:
    """Run one thread's part of a parallel region.

    Threads that may have slept first claim a core each. They yield to any that woke on the same
    one, so that it can run and move away.
    """
    if queue.claims != NULL:
        if thread > 0:
            claim_core(queue.claims)
        fetch_add(&queue.awake, 1)
        sched_yield()
    drain(pool, queue, thread)
    while queue.claims != NULL and (<volatile long long*>&queue.awake)[0] < omp_get_num_threads():
        sched_yield()


cdef bint has_room_for(int threads) noexcept nogil:
    """Whether threads could have their stacks. OpenMP would end the process if not.

    The block is too large for the C library to keep once it is freed, and is never touched.
    """
    cdef volatile size_t block = <size_t>malloc((<size_t>threads + 3) * STACK_BYTES)
    free(<void*>block)
    return block != 0


cdef void call(void* context, Py_ssize_t index, int thread) noexcept nogil:
    with gil:
        function, results, errors = <tuple>context
        try:
            if not errors:
                results[index] = function(index, thread)
        except BaseException as error:
            errors.append(error)


cdef class ThreadPool:
    """The threads of one call. Thread 0 is the caller's."""

    def __init__(self, int size):
        self.size = size if threads_work else 1
        self.last_poll = monotonic()
        self.arena = Arena()
        self.cursors = <long long*>self.arena.take(self.size * CURSOR_STRIDE, sizeof(long long))

    cdef int run(self, Task task, void* context, Py_ssize_t count, double cost) except -1 nogil:
        """Run tasks 0 to count - 1, which take about `cost` nanoseconds in all.

        Each thread starts on the same share of the tasks every time. Number them by the rows or
        features that they touch, and that data stays in one core's cache.
        """
        cdef double now = monotonic()
        cdef double least = SURE_COST if now < self.record.alone_until else SERIAL_COST
        cdef bint alone = count <= 1 or cost < least
        if not alone and not self.has_room:
            self.has_room = has_room_for(self.size)
            alone = not self.has_room
        cdef int n_ranges = 1 if alone else self.size
        cdef TaskQueue queue = TaskQueue(task=task, context=context, count=count, n_ranges=n_ranges,
                                         finished=0, started=now, alone_seconds=cost / 1e9,
                                         claims=NULL, awake=0)
        cdef int thread
        for thread in range(queue.n_ranges):
            self.cursors[thread * CURSOR_STRIDE] = 0
        if queue.n_ranges == 1:
            drain(self, &queue, 0)
        else:
            self.share(&queue)
        return -1 if self.interrupted else 0

    cdef void share(self, TaskQueue* queue) noexcept nogil:
        """Run the queue on all the threads."""
        cdef long long claims[MAX_CORES]
        if queue.started > self.last_shared + AWAKE_SECONDS:
            queue.claims = <long long*>memset(claims, 0, sizeof(claims))
            claim_core(claims)
        # Always the whole pool: libgomp ends the threads that a smaller region leaves out.
        # Not a prange, since gcc starts that with a barrier.
        with parallel(num_threads=self.size):
            take_part(self, queue, threadid())
        self.last_shared = monotonic()
        self.record_saving(queue.alone_seconds - (self.last_shared - queue.started))

    cdef void record_saving(self, double saved) noexcept nogil:
        """Work alone for a while if threads have been costing more time than they save.

        When other work holds the cores, OpenMP's barrier can wait milliseconds for a thread.
        """
        cdef double credit = min(self.record.credit + saved, MAX_CREDIT)
        cdef double seconds_alone
        if credit < -OVERDRAFT:
            seconds_alone = min(-BACK_OFF * (credit + OVERDRAFT), 1)
            self.record = ThreadRecord(-OVERDRAFT, monotonic() + seconds_alone)
        else:
            self.record.credit = credit

    cdef bint should_stop(self, int thread) noexcept nogil:
        """Whether a signal handler has raised. Long tasks ask now and then, and return if so."""
        if thread == 0 and not self.interrupted and monotonic() > self.last_poll + POLL_SECONDS:
            with gil:
                if PyErr_CheckSignals() < 0:
                    fetch_add(&self.interrupted, 1)
            self.last_poll = monotonic()
        return (<volatile long long*>&self.interrupted)[0] != 0

    def map(self, function, Py_ssize_t count, double cost):
        """Return function(index, thread) for each index. The function should free the GIL."""
        results = [None] * count
        errors = []
        context = (function, results, errors)
        with nogil:
            self.run(call, <void*>context, count, cost)
        if errors:
            raise errors[0]
        return results


def processors():
    """The cores that this process may run on."""
    return omp_get_num_procs() if threads_work else 1


def thread_limit():
    """The limit set by OMP_NUM_THREADS or threadpoolctl."""
    return omp_get_max_threads()


def _before_fork():
    # A child that inherits OpenMP's pool waits for threads that it does not have.
    if MONOBOOST_CAN_PAUSE:
        pause_threads()


def _in_child():
    global threads_work
    threads_work = threads_work and MONOBOOST_CAN_PAUSE


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
