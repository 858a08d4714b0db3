"""The columns of pandas, polars and Arrow tables."""

from collections import Counter
from typing import Any

from monoboost._data.arrays import Array, numeric_array


def is_table(data: Any) -> bool:
    """Tell a table from an array or a list, without importing a table library."""
    return hasattr(type(data), "columns") or hasattr(type(data), "column_names")


class Table:
    """A table whose columns are read by name. A name that is not text goes by its `str`."""

    def __init__(self, native: Any) -> None:
        import narwhals.stable.v2 as nw

        try:
            frame = nw.from_native(native, pass_through=True)
            if frame is native and hasattr(native, "column_names"):  # an Arrow record batch
                frame = nw.from_arrow(native, backend="pyarrow")
        except nw.exceptions.DuplicateError as error:
            raise ValueError(f"X has duplicate column names. {error}") from error
        if not isinstance(frame, nw.DataFrame):
            raise TypeError(
                f"X is a {type(native).__name__}; pass a pandas, polars or Arrow table that is "
                "in memory, for instance with .collect()"
            )
        self._frame = frame
        self._labels = {str(label): label for label in frame.columns}
        self.names = tuple(self._labels)
        if len(self.names) < len(frame.columns):
            name = Counter(map(str, frame.columns)).most_common(1)[0][0]
            raise ValueError(f"X has duplicate column names: {name!r}")

    def column(self, name: str) -> Array:
        """Return one column as numbers, with NaN for null; without a copy where possible."""
        import narwhals.stable.v2 as nw

        series = self._frame.get_column(self._labels[name])
        dtype = series.dtype
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object, nw.Unknown)):
            if series.null_count() < len(series):
                raise TypeError(
                    f"column {name!r} holds {dtype} values, and features must be numbers. "
                    "Convert it, with an ordered category as its rank, or leave it out."
                )
            return numeric_array([None] * len(series), name)
        if dtype in (nw.Decimal, nw.Int128, nw.UInt128):
            series = series.cast(nw.Float64)
        return numeric_array(series.to_numpy(), f"column {name!r}")
