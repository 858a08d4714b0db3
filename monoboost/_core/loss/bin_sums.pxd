# The sums of the gradients by one feature's bins, outside the growing of a tree.

from libc.stdint cimport uint32_t

from monoboost._core.binning.bin_mapper cimport bin_at
from monoboost._core.binning.binned_matrix cimport BinnedMatrix, Listing
from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.cells cimport minus, plus
from monoboost._kernels.structs cimport Sums


cdef inline void add_rows(BinnedMatrix binned, Gradients gradients, Py_ssize_t column,
                          Sums* cells) noexcept nogil:
    """Add this worker's rows to the cells. Of a sparse feature, add only the stored ones."""
    cdef int width = binned.mapper.width
    cdef const char* bins
    cdef Listing listing
    cdef Py_ssize_t i
    cdef uint32_t bin
    if binned.listings == NULL:
        bins = binned.column(column)
        for i in range(binned.n_rows):
            bin = bin_at(bins, width, i)
            cells[bin] = plus(cells[bin], gradients.of_row(i))
        return
    listing = binned.listings[column]
    for i in range(listing.count):
        bin = bin_at(listing.bins, width, i)
        cells[bin] = plus(cells[bin], gradients.of_row(listing.rows[i]))


cdef inline const Sums* sums_by_bin(BinnedMatrix binned, Gradients gradients, Py_ssize_t column,
                                    Arena arena) except NULL:
    """Each bin's sums over all the workers' rows, in memory from `arena`."""
    cdef uint32_t bin
    cdef uint32_t n_bins = binned.mapper.n_bins(column)
    cdef Sums* cells = <Sums*>arena.take_zeros(n_bins, sizeof(Sums))
    with nogil:
        add_rows(binned, gradients, column, cells)
        gradients.allreduce(&cells.grad, 2 * n_bins)
    # Whatever is missing from the total belongs to a sparse feature's zeros.
    cdef Sums unstored = gradients.total
    for bin in range(n_bins):
        unstored = minus(unstored, cells[bin])
    bin = binned.mapper.zero_bins[column]
    cells[bin] = plus(cells[bin], unstored)
    return cells
