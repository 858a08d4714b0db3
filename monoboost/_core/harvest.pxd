from monoboost._core.finder cimport Bud, SplitFinder
from monoboost._core.tree cimport PackedTree


cdef PackedTree harvest(SplitFinder finder, const Bud* root, Py_ssize_t count, double rate)
