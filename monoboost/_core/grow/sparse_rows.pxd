from libc.stdint cimport int64_t

from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.grow.layout cimport FeatureOffset
from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.structs cimport Block


cdef int64_t list_rows(BinnedMatrix binned, const FeatureOffset* places, Py_ssize_t n_places,
                       Py_ssize_t n_cells, Arena arena, Block* block) except -1
