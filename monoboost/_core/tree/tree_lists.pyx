"""A tree from the parallel lists of a model file, whose items may be of any type."""

from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, INT32_MIN, INT64_MAX, int32_t

import numpy as np

from monoboost._core.runtime.memory cimport address
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.structs cimport Node

cdef object NODE
from monoboost._core.tree.packed_tree import NODE


cdef inline double number(value, str key) except? -1:
    if type(value) is float:
        return PyFloat_AS_DOUBLE(value)
    if type(value) is int:
        return value
    if key != "value" and value in ("inf", "-inf"):
        return INFINITY if value == "inf" else -INFINITY
    raise ValueError(f"its {key} holds a value that is no float64")


cdef inline int32_t position(value, str key) except? -2:
    cdef int overflow = 0
    cdef long long whole = INT64_MAX
    if type(value) is int:
        whole = PyLong_AsLongLongAndOverflow(value, &overflow)
    if overflow or not INT32_MIN <= whole <= INT32_MAX:
        raise ValueError(f"its {key} holds a value that is no int32")
    return <int32_t>whole


def tree_from_lists(dict lists, Py_ssize_t count, members):
    """Each list has `count` items. `n_members` is left 0."""
    cdef list features = lists["feature"]
    cdef list thresholds = lists["threshold"]
    cdef list defaults = lists["default_left"]
    cdef list lefts = lists["left"]
    cdef list rights = lists["right"]
    cdef list values = lists["value"]
    cdef list gains = lists["gain"]
    cdef list covers = lists["cover"]
    nodes = np.zeros(count, NODE)
    cdef Node* node = <Node*>address(nodes)
    cdef Py_ssize_t i
    for i in range(count):
        node.threshold = number(thresholds[i], "threshold")
        node.value = number(values[i], "value")
        node.gain = number(gains[i], "gain")
        node.cover = number(covers[i], "cover")
        node.feature = position(features[i], "feature")
        node.left = position(lefts[i], "left")
        if type(defaults[i]) is not bool:
            raise ValueError("its default_left holds a value that is no bool")
        node.default_left = defaults[i] is True
        if position(rights[i], "right") != (-1 if node.left < 0 else node.left + 1LL):
            raise ValueError(f"its node {i} has children out of breadth-first order")
        node += 1
    return PackedTree(nodes, members)
