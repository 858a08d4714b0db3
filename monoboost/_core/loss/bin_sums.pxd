# The sums of the gradients by one feature's codes, outside the growing of a tree.

from libc.stdint cimport uint32_t

from monoboost._core.binning.bin_mapper cimport code_at
from monoboost._core.binning.binned_matrix cimport Coded, Listing
from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.cells cimport minus, plus
from monoboost._kernels.structs cimport Sums


cdef inline void add_rows(Coded coded, Gradients gradients, Py_ssize_t column,
                          Sums* cells) noexcept nogil:
    """Add this worker's rows to the cells. Of a sparse feature, add only the stored ones."""
    cdef int width = coded.book.width
    cdef const char* codes
    cdef Listing listing
    cdef Py_ssize_t i
    cdef uint32_t code
    if coded.listings == NULL:
        codes = coded.column(column)
        for i in range(coded.n_rows):
            code = code_at(codes, width, i)
            cells[code] = plus(cells[code], gradients.of_row(i))
        return
    listing = coded.listings[column]
    for i in range(listing.count):
        code = code_at(listing.codes, width, i)
        cells[code] = plus(cells[code], gradients.of_row(listing.rows[i]))


cdef inline const Sums* sums_by_code(Coded coded, Gradients gradients, Py_ssize_t column,
                                     Arena arena) except NULL:
    """Each code's sums over all the workers' rows, in memory from `arena`."""
    cdef uint32_t code, n_codes = coded.book.n_codes(column)
    cdef Sums* cells = <Sums*>arena.take_zeros(n_codes, sizeof(Sums))
    with nogil:
        add_rows(coded, gradients, column, cells)
        gradients.share(&cells.grad, 2 * n_codes)
    cdef Sums unstored = gradients.total
    for code in range(n_codes):
        unstored = minus(unstored, cells[code])
    code = coded.book.zero_codes[column]
    cells[code] = plus(cells[code], unstored)
    return cells
