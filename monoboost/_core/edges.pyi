from monoboost._data.arrays import Array

def bin_edges(
    values: Array, weights: Array | None, max_bins: int, spare: int, totals: Array
) -> Array: ...
