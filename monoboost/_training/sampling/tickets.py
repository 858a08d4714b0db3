"""A random number for each row, which depends on its contents and not on its position."""

import numpy as np

from monoboost._core.binning.row_keys import content_keys, earlier_copies
from monoboost._core.runtime.collective import allgather, allreduce_sum, is_distributed
from monoboost._training.setup.binner import BinnedDataset
from monoboost._typing import Array

TICKETS = 2**32
# Steps round the wheel of tickets. The multiples of each spread evenly, and apart from the other's.
TURN = 0x9E3779B9  # the golden ratio, from one draw to the next
COPY_STEP = 0x6A09E667  # the square root of 2, from one copy of a row to the next
KEYS_PER_EXCHANGE = 2**22


def row_tickets(data: BinnedDataset, seed: int) -> Array:
    """Return a uint32 for each row.

    Equal rows get tickets that are spread evenly, so that a table of few distinct rows is sampled
    at least as well as any other. Which copy gets which makes no difference.
    """
    targets = data.targets
    vectors = [targets.y]
    if targets.exposure is not None:
        vectors.append(targets.exposure)
    if targets.weight is not None and any(allgather((targets.weight != 1).any())):
        vectors.append(targets.weight)
    if targets.offset is not None:
        vectors.extend(np.atleast_2d(targets.offset.T))
    if data.prior_scores is not None:
        vectors.extend(data.prior_scores)
    keys = content_keys(data.matrix, vectors, seed)
    copies = earlier_copies(keys)
    if is_distributed():
        assert targets.partition is not None
        copies += _copies_on_earlier_workers(keys, worker=int(targets.partition.min(initial=2**30)))
    copies *= np.uint32(COPY_STEP)
    copies += keys.astype(np.uint32)
    return copies


def _copies_on_earlier_workers(keys: Array, worker: int) -> Array:
    """Return, for each key, how often it occurs on the workers with a lower number.

    The keys are exchanged a range at a time, so that no worker needs room for everyone's.
    """
    order = keys.argsort()
    ascending = keys[order]
    n_ranges = allreduce_sum(len(keys)) // KEYS_PER_EXCHANGE + 1
    bounds = np.array([k * 2**64 // n_ranges for k in range(1, n_ranges)], np.uint64)
    counts = []
    for own_keys in np.split(ascending, ascending.searchsorted(bounds)):
        count = np.zeros(len(own_keys), np.uint32)
        for other_worker, other_keys in allgather((worker, own_keys)):
            if other_worker < worker:
                n_equal = other_keys.searchsorted(own_keys, "right")
                n_equal -= other_keys.searchsorted(own_keys, "left")
                count += n_equal.astype(np.uint32)
        counts.append(count)
    by_row = np.empty(len(keys), np.uint32)
    by_row[order] = np.concatenate(counts)
    return by_row
