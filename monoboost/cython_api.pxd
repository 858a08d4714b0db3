# Prediction from other Cython code, without the GIL. docs/cython.md has a worked example.
#
# Any number of threads may call these at once. None starts a thread of its own, and the scores
# have the same bits as Model.predict(X, raw=True).

cdef extern from *:
    """
    typedef struct monoboost_forest monoboost_forest;
    """
    ctypedef struct Forest "monoboost_forest":
        pass  # opaque

# The trees of a Model or a fitted estimator. Valid for as long as that Model lives.
cdef const Forest* forest_of(object model) except NULL

cdef Py_ssize_t n_features(const Forest* forest) noexcept nogil
cdef Py_ssize_t n_outputs(const Forest* forest) noexcept nogil

# Both write n_outputs scores for each row, and return 0. NaN is missing, and so are the features
# past `length`. If `length` is negative or above n_features, they write NaN and return -1.
cdef int predict_raw(const Forest* forest, const double* row, Py_ssize_t length,
                     double* out) noexcept nogil
cdef int predict_raw_batch(const Forest* forest, const double* rows, Py_ssize_t n_rows,
                           Py_ssize_t length, double* out) noexcept nogil

# The logistic loss's probability for a raw score. Unlike one built on libm, it never decreases.
cdef double logistic(double raw) noexcept nogil
