"""Every kernel, gathered into one table. This file is compiled once per instruction set.

Kernels must be `cdef inline` in a .pxd: any other function would run as baseline code.
"""

from cpython.pycapsule cimport PyCapsule_New

from monoboost._kernels.bitmask_trees cimport add_bitmask_trees, slice_column
from monoboost._kernels.cells cimport accumulate, add_cells, subtract_cells
from monoboost._kernels.encode cimport encode, holds_value
from monoboost._kernels.histogram cimport add_rows, empty_scratch, sum_by_leaf
from monoboost._kernels.losses cimport derivatives, links, row_losses, softmax
from monoboost._kernels.pack_rows cimport pack
from monoboost._kernels.pairs cimport pull_pairs
from monoboost._kernels.partition cimport partition_entries, partition_rows, renumber, sort_rows
from monoboost._kernels.rounding cimport (
    add_limbs,
    largest,
    pack_sums,
    pair_sums,
    round_values,
    split_hessians,
    sum_squares,
)
from monoboost._kernels.scan cimport scan_cells, scan_entries
from monoboost._kernels.selection cimport count_up_to, draw_keys, select
from monoboost._kernels.shapley cimport unfold
from monoboost._kernels.signatures cimport Kernels
from monoboost._kernels.traverse cimport add_trees, find_leaves
from monoboost._kernels.walk cimport walk_row

cdef Kernels kernels
kernels.encode = encode
kernels.find_leaves = find_leaves
kernels.add_trees = add_trees
kernels.holds_value = holds_value
kernels.slice_column = slice_column
kernels.add_bitmask_trees = add_bitmask_trees
kernels.walk_row = walk_row
kernels.unfold = unfold
kernels.derivatives = derivatives
kernels.row_losses = row_losses
kernels.links = links
kernels.softmax = softmax
kernels.pull_pairs = pull_pairs
kernels.largest = largest
kernels.round_values = round_values
kernels.sum_squares = sum_squares
kernels.add_limbs = add_limbs
kernels.pair_sums = pair_sums
kernels.pack_sums = pack_sums
kernels.split_hessians = split_hessians
kernels.select = select
kernels.draw_keys = draw_keys
kernels.count_up_to = count_up_to
kernels.pack = pack
kernels.add_rows = add_rows
kernels.empty_scratch = empty_scratch
kernels.sum_by_leaf = sum_by_leaf
kernels.add_cells = add_cells
kernels.subtract_cells = subtract_cells
kernels.accumulate = accumulate
kernels.scan_cells = scan_cells
kernels.scan_entries = scan_entries
kernels.partition_rows = partition_rows
kernels.sort_rows = sort_rows
kernels.renumber = renumber
kernels.partition_entries = partition_entries

table = PyCapsule_New(&kernels, "monoboost.kernels", NULL)
