from collections.abc import Sequence

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._typing import Array

def take_rows(source: BinnedMatrix, rows: Array) -> BinnedMatrix: ...
def take_columns(source: BinnedMatrix, columns: Sequence[int]) -> BinnedMatrix: ...
