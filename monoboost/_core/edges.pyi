from monoboost._data.arrays import Array

def bin_edges(
    values: Array, weights: Array | None, max_bins: int, missing: bool, totals: Array
) -> Array: ...
