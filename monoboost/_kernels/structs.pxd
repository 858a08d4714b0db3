# The plain data that kernels and their callers share.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

cdef enum:
    OWN_BITS = 31  # of a drawn row's hessian, hold that without its sampling weight
    BLOCK_ROWS = 512  # rows that a kernel takes at once, in buffers on its stack
    MASK_WORDS = 8  # 64-bit words in a mask with a bit for each of those rows
    ROW_ALIGN = 64  # columns of bins may be read up to a multiple of this many rows
    COUNT_BITS = 12  # a packed sum is (gradient << COUNT_BITS) + rows
    WORD = 8  # bytes of a row that are read at once
    BYTE_PITCH = 280  # cells from one byte slot to the next: not 256, which collides in the cache
    FEW_EDGES = 14  # a value is compared with each of this many, rather than searched for
    FEW_ROWS = 64  # a node with no more rows may sort them, rather than scan histograms
    MAX_FORKS = 128  # see BinnedTree
    MAX_RUNS = 24  # a set with more runs of bins is looked up, rather than compared with each
    SMOOTHING_ROWS = 10  # the fewest average rows that are added to a level's, to rank it
    LOCKSTEP = 10  # trees that one row walks at once

cdef enum LossKind:
    SQUARED_ERROR
    HUBER
    QUANTILE
    LOGISTIC
    LOG_LINK
    ORDINAL
    ONE_CLASS  # of a softmax. In place of scores it takes the class's probabilities

cdef struct LossSpec:
    LossKind kind
    double parameter  # delta, alpha, the power, the last class, or the one class
    double factor  # on the loss; for ONE_CLASS, on the hessian alone
    double blend  # LOG_LINK: the label's share in the hessian, which is truly power - 1
    const double* bands  # ORDINAL: each class's lower and upper cut point

cdef struct QueryCells:
    # One query's rows by falling score, with those that tie in score and label as one. Each array
    # holds finite numbers for four places past the last cell.
    double* score
    double* gain
    double* rows
    double* discount  # the mean over the ranks that its score ties for
    double* spread  # the mean difference between two of those discounts
    double* grad
    double* hess
    double* odds  # these three are scratch space
    double* pull
    double* bend

cdef struct Sums:
    # Gradient and hessian, scaled by powers of two and rounded, so that adding is exact.
    int64_t grad
    int64_t hess

cdef struct Weights:
    # At most one is set. Whole weights multiply after rounding, and so act as repeated rows.
    const double* whole
    const double* fractional

cdef struct Envelope:
    # The interval in which all the leaf values under a node must lie.
    double low
    double high

cdef struct SplitParams:
    # The regularisation, in the units of this round's Sums.
    double reg_lambda
    double reg_alpha
    double min_score  # twice min_split_gain
    int64_t min_hess  # min_child_weight, and at least 1
    double observed_share  # a child's hess + observed_share * grad is its expected claims
    double min_expected  # the fewest of those; 0 if they are not counted
    int64_t min_own_hess  # min_child_weight, for the low OWN_BITS of a hessian; 0 if they hold none
    double chance  # the variance of the noise: a set split's penalty for each unit of ln(sets)
    double doubt  # a factor on ln(sets), from the feature's LevelPrior
    double smoothing  # the hessian that is added to a level's, to rank it

cdef struct Split:
    double score  # twice the gain
    Sums left
    int32_t feature  # -1 while no split beats `score`
    uint32_t cut  # the last bin that goes left
    uint32_t above  # exact method: the first bin at this node that goes right
    bint default_left
    bint orders  # whether it is a threshold: false for present against missing, and for a set
    bint is_set  # then the ranked levels before `cut` go left, or those from it on if `above`
    double penalty  # already taken off the score
    int left_groups  # at a threshold: which special codes go left; see special_codes.pyx

cdef struct SplitContext:
    # One feature at one node.
    Sums total
    Envelope envelope
    double unsplit  # the node's own score
    bint clamped  # whether its value lies on the envelope
    Py_ssize_t n_rows
    bint small  # whether every sum of the node's rows is under 2^51
    SplitParams split_params
    int32_t feature
    int direction  # the monotone constraint: +1, -1 or 0
    uint32_t first_bin  # as in BinLookup
    uint32_t n_bins

cdef struct RowEntry:
    # One row in a presorted column.
    uint32_t row
    uint32_t bin

cdef struct Route:
    # How a split divides binned rows. A row goes right if bin - low > cut - low, in unsigned
    # arithmetic, so the bins below `low` wrap round and go right.
    const void* bins
    int width
    uint32_t low
    uint32_t cut
    const uint8_t* sides  # if set, it decides instead: 1 for each bin that goes right

cdef struct PackedFeature:
    # One feature's cells, which are summed in a thread's scratch space, then moved to a histogram.
    # Features with few bins share a slot of the row, as the digits of one number.
    const void* column  # its bins, column by column
    uint32_t unit  # of its digit; 1 for the first feature of a slot
    uint32_t n_cells
    Py_ssize_t scratch_cell  # of its slot
    Py_ssize_t first_cell

cdef struct Block:
    # Some features' bins, row by row.
    char* bins
    int width  # bytes in a slot
    Py_ssize_t stride  # bytes in a row: whole words
    const int64_t* row_starts  # set in a sparse block: where each row's list of cells starts
    PackedFeature* lanes  # one for each feature in use; one for them all if the rows are lists
    int n_lanes
    int n_slots
    Py_ssize_t pitch  # from one slot's scratch cells to the next
    bint is_large  # whether its rows outgrow the caches
    Py_ssize_t few_rows  # up to so many rows are quicker to sort than its cells are to scan

cdef struct HistogramPass:
    # Rows to add to a sparse block, or to a word of a dense one's slots.
    const uint32_t* rows  # READ_PAST more must follow them
    Py_ssize_t count
    int first_slot
    int n_slots
    const uint32_t* coming  # rows to fetch from memory meanwhile
    Py_ssize_t n_coming

cdef struct BinLookup:
    # Turns a value into a bin: first_bin plus the number of `uppers` below the value.
    const double* uppers  # ascending, then padded with +inf
    const uint32_t* starts  # for each of some equal buckets, the uppers in earlier buckets
    double origin  # a value's bucket is (value - origin) * scale, held from 0 to last_bucket
    double scale
    double last_bucket
    uint32_t window  # a power of two above the most uppers in one bucket
    uint32_t n_uppers
    uint32_t first_bin  # the bins before it are outside the order: missing, then each special
    bint is_category  # then a value is its level's number, and any other value is missing
    bint by_value  # whether the uppers are the feature's own values, rather than thresholds
    const double* special  # ascending; the k-th has the bin 1 + k
    uint32_t n_special

cdef struct Node:
    # Trees are stored breadth first, so the k-th split has children 2k + 1 and 2k + 2.
    double threshold
    double value
    double gain
    double cover
    int32_t feature  # -1 in a leaf
    int32_t left  # -1 in a leaf
    int32_t n_members  # of the feature's levels or special codes, these many go left
    uint8_t default_left
    uint8_t is_set  # then there is no threshold, and every ordinary value goes right

cdef struct BinnedNode:
    # A row moves to `left` + (bin + shift > cut), in signed arithmetic of the bins' width.
    Py_ssize_t column  # where the column starts, in bins
    int32_t shift
    int32_t cut
    int32_t left  # a leaf leads to itself
    int32_t set  # if not -1, the number of the BinnedSet that decides instead

cdef struct BinnedSet:
    const uint8_t* bits  # set for each bin that goes right
    int n_runs
    uint32_t runs[MAX_RUNS][2]  # of bins that go left: the first, and how many follow

cdef struct BinnedTree:
    const BinnedNode* nodes
    const double* values
    const BinnedSet* sets  # NULL if it has none
    int n_forks
    int steps  # levels left to walk after the forks
    uint8_t forks[MAX_FORKS]  # splits near the root, each applied along with its children

cdef struct Mask:
    # A bit for each of BLOCK_ROWS rows: row r has bit r // 64 of byte r % 64.
    uint64_t words[MASK_WORDS]

cdef struct Gate:
    # out = above | (level & within) ? yes : no, in byte offsets into an array of masks.
    uint32_t above
    uint32_t level
    uint32_t within
    uint32_t yes
    uint32_t no
    uint32_t out

cdef struct BitmaskTree:
    const Gate* gates
    const double* values  # of the leaves, from left to right; they follow the gates in memory
    int n_gates
    int n_leaves
    int n_bits  # in the number of a leaf

cdef struct WalkStep:
    # A row moves to `left` + 1 unless row[feature] <= threshold. A leaf leads to itself.
    # A set split has the threshold NaN, which no value is at or below.
    double threshold
    uint32_t feature
    uint32_t left

cdef struct Exceptions:
    # The levels or special codes that one split sends the other way than its threshold would.
    const double* values  # ascending
    uint32_t count

cdef struct Unordered:
    # The values of one feature that no threshold decides. All lie from `low` to `high`.
    double low
    double high
    uint32_t n_levels  # of a category, in which any other value is missing

cdef struct Walk:
    # Every tree of one output, for one row at a time. Trees are padded to a multiple of LOCKSTEP.
    const WalkStep* steps
    const uint8_t* default_right
    const double* values
    const uint32_t* roots
    const int32_t* depths  # of the deepest tree in each group
    Py_ssize_t n_trees
    Py_ssize_t n_features
    double base_score
    const Exceptions* exceptions  # for each step
    const Unordered* unordered  # for each feature; NULL if no split is on levels or special codes

cdef struct ShapleyJob:
    # One tree's Shapley values by cover, on a block of rows. Arrays over rows are `stride` long.
    const Walk* walk
    const Node* nodes
    const int32_t* slots  # each feature's place among those that the model uses
    const double* values  # for each slot and row
    double* shapley  # likewise
    double* shares  # for each slot: of the cover that its splits on the path have kept
    const double** met  # for each slot and row: 1 if the row follows those splits, else 0
    const double* points  # of a quadrature on [0, 1]
    const double* weights
    int n_points
    int count
    Py_ssize_t stride
