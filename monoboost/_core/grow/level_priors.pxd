from monoboost._core.binning.bin_mapper cimport BinMapper
from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.memory cimport Arena


cdef struct LevelPrior:
    # Values of SplitParams.doubt. A node mixes the two by its share of the root's hessian.
    double at_root
    double in_small_nodes
    double smoothing  # a factor on SplitParams.smoothing
    double reliability  # the highest that has been measured


cdef class LevelPriors:
    cdef Arena arena
    cdef BinMapper mapper
    cdef LevelPrior* by_column
    cdef list measured_columns
    cdef Py_ssize_t n_trees
    cdef Py_ssize_t next_measured

    cdef int measure(self, BinnedMatrix binned, Gradients gradients, Py_ssize_t column) except -1
