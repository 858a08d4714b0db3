from libc.stdint cimport uint32_t
from libc.string cimport memset

from monoboost._core.binning.columns cimport Source
from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.structs cimport Ruler


cdef class Codebook:
    cdef Arena arena
    cdef readonly list scales
    cdef Ruler* rulers
    cdef Py_ssize_t* features
    cdef uint32_t* zero_codes
    cdef Py_ssize_t n_columns
    cdef uint32_t most_codes
    cdef int width
    cdef bint has_sets

    cdef uint32_t n_codes(self, Py_ssize_t column) noexcept nogil
    cdef Py_ssize_t column_of(self, Py_ssize_t feature) noexcept nogil
    cdef void encode(self, Source source, Py_ssize_t start, int count, char* out,
                     Py_ssize_t stride) noexcept nogil


cdef inline uint32_t code_at(const void* codes, int width, Py_ssize_t i) noexcept nogil:
    if width == 1:
        return (<const unsigned char*>codes)[i]
    return (<const unsigned short*>codes)[i] if width == 2 else (<const uint32_t*>codes)[i]


cdef inline void set_code(void* codes, int width, Py_ssize_t i, uint32_t code) noexcept nogil:
    if width == 1:
        (<unsigned char*>codes)[i] = <unsigned char>code
    elif width == 2:
        (<unsigned short*>codes)[i] = <unsigned short>code
    else:
        (<uint32_t*>codes)[i] = code


cdef inline void fill_codes(void* codes, int width, Py_ssize_t count, uint32_t code) noexcept nogil:
    cdef Py_ssize_t i
    if width == 1 or code == 0:
        memset(codes, code, count * width)
    elif width == 2:
        for i in range(count):
            set_code(codes, 2, i, code)
    else:
        for i in range(count):
            set_code(codes, 4, i, code)


cdef inline bint takes_sets(const Ruler* ruler) noexcept nogil:
    return ruler.is_category or ruler.n_special > 0
