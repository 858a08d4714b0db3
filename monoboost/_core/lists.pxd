from libc.stdint cimport int64_t

from monoboost._core.coded cimport Coded
from monoboost._core.layout cimport Place
from monoboost._core.memory cimport Arena
from monoboost._kernels.structs cimport Block


cdef int64_t list_rows(Coded coded, const Place* places, Py_ssize_t n_places, Py_ssize_t n_cells,
                       Arena arena, Block* block) except -1
