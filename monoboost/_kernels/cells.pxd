# Arithmetic on whole histograms. Once a feature's cells are complete they become running sums,
# which subtract as the cells would. So only the smaller sibling's are ever accumulated.

from libc.stdint cimport int64_t

from monoboost._kernels.structs cimport Sums


cdef inline Sums plus(Sums a, Sums b) noexcept nogil:
    return Sums(a.grad + b.grad, a.hess + b.hess)


cdef inline Sums minus(Sums a, Sums b) noexcept nogil:
    return Sums(a.grad - b.grad, a.hess - b.hess)


cdef inline void add_cells(Sums* cells, const Sums* other, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(2 * count):
        (<int64_t*>cells)[c] += (<const int64_t*>other)[c]


cdef inline void subtract_cells(Sums* cells, const Sums* other, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(2 * count):
        (<int64_t*>cells)[c] -= (<const int64_t*>other)[c]


cdef inline void accumulate(Sums* cells, Py_ssize_t count, Py_ssize_t unknown,
                            Sums total) noexcept nogil:
    """Turn cells into running sums, in place.

    The cell `unknown` is not read: it gets what the others leave of `total`. For that, the sums
    before it run forwards from 0, and the rest backwards from `total`. Pass `count` if all are
    known.
    """
    cdef Sums cell
    cdef Sums running = Sums(0, 0)
    cdef Py_ssize_t c
    for c in range(unknown):
        running.grad += cells[c].grad
        running.hess += cells[c].hess
        cells[c] = running
    for c in reversed(range(unknown, count)):
        cell = cells[c]
        cells[c] = total
        total.grad -= cell.grad
        total.hess -= cell.hess


cdef inline Sums cell_at(const Sums* running, Py_ssize_t bin) noexcept nogil:
    """Return one bin's sums, from running sums."""
    if bin == 0:
        return running[0]
    return minus(running[bin], running[bin - 1])
