"""Compact copies of some rows or some columns of a BinnedMatrix."""

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

import numpy as np

from monoboost._core.binning.bin_mapper cimport BinMapper, bin_at, set_bin
from monoboost._core.binning.binned_matrix cimport BinnedMatrix, Listing
from monoboost._core.runtime.memory cimport address, start_of


cdef struct CopyJob:
    void* source  # a BinnedMatrix, as is the target
    void* target
    const uint32_t* columns  # for each of the target's, that of the source
    const uint32_t* rows  # likewise, or NULL for all
    const int32_t* new_rows  # if sparse: each source row's place in the target, or -1


def take_rows(BinnedMatrix source, const uint32_t[::1] rows):
    """Return these rows, which must ascend."""
    columns = np.arange(source.mapper.n_columns, dtype=np.uint32)
    return copy_part(source, source.mapper, columns, rows)


def take_columns(BinnedMatrix source, columns):
    """Return these columns, which must ascend."""
    mapper = BinMapper([source.mapper.bin_specs[j] for j in columns])
    return copy_part(source, mapper, np.asarray(columns, np.uint32), None)


cdef BinnedMatrix copy_part(BinnedMatrix source, BinMapper mapper, const uint32_t[::1] columns,
                            const uint32_t[::1] rows):
    cdef Py_ssize_t n_rows = source.n_rows if rows is None else rows.shape[0]
    cdef bint is_sparse = source.listings != NULL
    cdef BinnedMatrix target = BinnedMatrix.__new__(BinnedMatrix)
    target.allocate(mapper, n_rows, source.pool, is_sparse)
    cdef CopyJob job = CopyJob(<void*>source, <void*>target, start_of(columns), NULL, NULL)
    if not is_sparse:
        if rows is not None:
            job.rows = start_of(rows)
        with nogil:
            source.pool.run(dense_task, &job, mapper.n_columns, 0.5 * n_rows * mapper.n_columns)
        return target

    new_rows = np.full(source.n_rows, -1, np.int32)
    new_rows[slice(None) if rows is None else np.asarray(rows)] = np.arange(n_rows)
    job.new_rows = <const int32_t*>address(new_rows)
    with nogil:
        source.pool.run(count_task, &job, mapper.n_columns, source.n_stored)
    allocate_listings(target)
    with nogil:
        source.pool.run(sparse_task, &job, mapper.n_columns, 2.0 * source.n_stored)
    return target


cdef int allocate_listings(BinnedMatrix target) except -1:
    """Give each listing room for as many rows as it has counted."""
    cdef Py_ssize_t j
    for j in range(target.mapper.n_columns):
        target.n_stored += target.listings[j].count
    cdef int32_t* rows = <int32_t*>target.arena.take(target.n_stored, sizeof(int32_t))
    cdef char* bins = <char*>target.arena.take(target.n_stored, target.mapper.width)
    for j in range(target.mapper.n_columns):
        target.listings[j].rows = rows
        target.listings[j].bins = bins
        rows += target.listings[j].count
        bins += target.listings[j].count * target.mapper.width
    return 0


cdef void copy_dense(BinnedMatrix source, BinnedMatrix target, const CopyJob* job,
                     Py_ssize_t column) noexcept nogil:
    cdef const char* bins = source.column(job.columns[column])
    cdef char* out = <char*>target.column(column)
    cdef const uint32_t* rows = job.rows
    cdef int width = source.mapper.width
    cdef int new_width = target.mapper.width  # which is less if the widest columns are left out
    cdef Py_ssize_t i
    cdef Py_ssize_t n_rows = target.n_rows
    if rows == NULL and new_width == width:
        memcpy(out, bins, n_rows * width)
    elif rows != NULL and width == 1:
        for i in range(n_rows):
            (<uint8_t*>out)[i] = (<const uint8_t*>bins)[rows[i]]
    else:
        for i in range(n_rows):
            set_bin(out, new_width, i, bin_at(bins, width, i if rows == NULL else rows[i]))


cdef void copy_sparse(BinnedMatrix source, BinnedMatrix target, const CopyJob* job,
                      Py_ssize_t column, bint only_counts) noexcept nogil:
    cdef Listing listing = source.listings[job.columns[column]]
    cdef Listing* out = target.listings + column
    cdef Py_ssize_t i
    cdef Py_ssize_t count = 0
    cdef int32_t row
    for i in range(listing.count):
        row = job.new_rows[listing.rows[i]]
        if row < 0:
            continue
        if not only_counts:
            (<int32_t*>out.rows)[count] = row
            set_bin(out.bins, target.mapper.width, count,
                    bin_at(listing.bins, source.mapper.width, i))
        count += 1
    out.count = count


cdef void dense_task(void* context, Py_ssize_t column, int thread) noexcept nogil:
    cdef const CopyJob* job = <const CopyJob*>context
    copy_dense(<BinnedMatrix>job.source, <BinnedMatrix>job.target, job, column)


cdef void count_task(void* context, Py_ssize_t column, int thread) noexcept nogil:
    cdef const CopyJob* job = <const CopyJob*>context
    copy_sparse(<BinnedMatrix>job.source, <BinnedMatrix>job.target, job, column, True)


cdef void sparse_task(void* context, Py_ssize_t column, int thread) noexcept nogil:
    cdef const CopyJob* job = <const CopyJob*>context
    copy_sparse(<BinnedMatrix>job.source, <BinnedMatrix>job.target, job, column, False)
