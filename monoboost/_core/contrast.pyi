from monoboost._core.columns import Columns
from monoboost._core.shapley import Explainer
from monoboost._data.arrays import Array

def against_reference(
    explainer: Explainer, columns: Columns, reference: Columns, threads: int
) -> Array: ...
