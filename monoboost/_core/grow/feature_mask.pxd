from libc.stdint cimport int32_t, uint8_t, uint32_t

from monoboost._core.grow.finder cimport GrowNode


cdef class FeatureMask:
    cdef bint is_limited
    cdef Py_ssize_t n_features
    cdef double by_level  # colsample_bylevel
    cdef double by_node  # colsample_bynode
    cdef Py_ssize_t max_in_branch  # different features on a path from the root
    cdef bint has_groups
    cdef const int32_t[::1] members  # of every group, with -1 after each

    cdef void mark(self, const GrowNode* node, const uint8_t* in_use,
                   uint32_t tree_key) noexcept nogil
    cdef void keep_partners(self, const GrowNode* node) noexcept nogil
    cdef void draw(self, double share, uint32_t key, uint8_t* marks) noexcept nogil
