from monoboost._core.binning.columns import Columns
from monoboost._core.explain.shapley import Explainer
from monoboost._typing import Array

def against_reference(
    explainer: Explainer, columns: Columns, reference: Columns, threads: int
) -> Array: ...
