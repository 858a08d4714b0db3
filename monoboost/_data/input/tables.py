"""The columns of pandas, polars and Arrow tables."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from monoboost._data.input.arrays import WIDE, any_array, has_wide_values, numeric_array
from monoboost._data.input.column import Column, Distinct, Numbers, array_column
from monoboost._data.input.values import seconds
from monoboost._data.input.vectors import one_dimension
from monoboost._typing import Array

MACHINE_TYPES = {"Float64", "Float32", "Int64", "Int32", "double", "float", "int64", "int32"}
FEW_ROWS = 200
FEW_CELLS = 50_000


def is_table(data: Any) -> bool:
    """Tell a table from an array or a list, without importing a table library."""
    return hasattr(type(data), "columns") or hasattr(type(data), "column_names")


def _is_zero(value: Any) -> bool:
    return isinstance(value, int | float | np.number | np.bool_) and bool(value == 0)


class Table:
    """A table whose columns are read by name. A name that is not text goes by its `str`."""

    def __init__(self, native: Any) -> None:
        from narwhals.dependencies import is_polars_dataframe

        self._native = native
        if is_polars_dataframe(native):  # wrapping it would take longer than predicting a row
            self._library = "polars"
            frame = native
        else:
            frame = self._frame
            self._library = frame.implementation.value
            self._native = frame.to_native()
        labels = frame.columns
        self.shape = frame.shape
        self._labels = dict(zip(map(str, labels), labels, strict=True))
        self.names = tuple(self._labels)
        if len(self.names) < len(labels):
            name = Counter(map(str, labels)).most_common(1)[0][0]
            raise ValueError(f"X has duplicate column names: {name!r}")

    @cached_property
    def _frame(self) -> Any:
        import narwhals.stable.v2 as nw

        native = self._native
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
        return frame

    @cached_property
    def _pandas_types(self) -> list[Any]:
        return list(self._native.dtypes.tolist())

    @cached_property
    def _plain(self) -> dict[str, tuple[int, Any]]:
        """The position and the type of each column of machine numbers.

        These are read from the table itself: narwhals would take longer than the trees do.
        """
        library = self._library
        native = self._native
        if library == "pandas":
            types = self._pandas_types
            plain = [isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in types]
        elif library in ("polars", "pyarrow"):
            types = native.dtypes if library == "polars" else native.schema.types
            plain = [str(dtype) in MACHINE_TYPES for dtype in types]
        else:
            return {}
        return {name: (j, types[j]) for j, name in enumerate(self.names) if plain[j]}

    @cached_property
    def _cells(self) -> Array | None:
        """A small pandas table's values, which it gives sooner than two of its columns."""
        small = self._library == "pandas" and self.shape[0] <= FEW_ROWS
        return self._native.to_numpy(object) if small else None

    def _numbers(self, name: str) -> Any:
        if self._cells is None:
            return self._native[self._labels[name]].to_numpy()
        position, dtype = self._plain[name]
        return self._cells[:, position].astype(dtype)

    @cached_property
    def sparse(self) -> dict[str, Any]:
        """By name, the arrays of the sparse pandas columns whose absent entries are 0."""
        if self._library != "pandas" or len(self._plain) == len(self.names):
            return {}
        return {
            name: self._native[self._labels[name]].array
            for name, dtype in zip(self.names, self._pandas_types, strict=True)
            if name not in self._plain
            and _is_zero(getattr(dtype, "fill_value", None))
            and dtype.kind in "fiub"
        }

    def matrix(self, names: Sequence[str]) -> Array | None:
        """Return these columns at once, if the table is small and float64 holds all its values."""
        library = self._library
        native = self._native
        if library not in ("pandas", "polars") or self.shape[0] * self.shape[1] > FEW_CELLS:
            return None
        if len(self._plain) < len(self.names):
            return None
        if library == "pandas":
            matrix: Array = native.to_numpy(np.float64)
        elif self.shape[0] == 1:  # to_numpy would take nine times as long
            matrix = np.array(native.rows(), float)
        else:
            matrix = native.to_numpy()
        if names != self.names:
            matrix = matrix[:, [self._plain[name][0] for name in names]]
        if (abs(matrix) >= WIDE).any():  # an integer may have been rounded
            return None
        return numeric_array(matrix, "X")

    def column(self, name: str) -> Column:
        """Return one column. Numbers have NaN for null, and are not copied where possible."""
        import narwhals.stable.v2 as nw

        where = f"column {name!r}"
        if name in self._plain:
            values = numeric_array(self._numbers(name), where)
            # A null turns the integers of polars and Arrow into floats.
            may_have_changed = self._library != "pandas" and values.dtype == float
            was_integer = may_have_changed and str(self._plain[name][1]).lower() == "int64"
            if not (was_integer and has_wide_values(values)):
                return Numbers(values)
        series = self._frame.get_column(self._labels[name])
        dtype = series.dtype
        if dtype.is_numeric() or dtype == nw.Boolean:
            return _numeric_column(series, where)
        if dtype in (nw.String, nw.Categorical, nw.Enum):
            labels, codes, ordered = _factorised(series, dtype == nw.String)
            if dtype == nw.String:
                return Distinct(labels, codes)
            return Distinct(labels, codes, "ordered" if ordered else "category")
        array = series.to_numpy()
        if array.dtype.kind == "M" and getattr(dtype, "time_zone", None):
            return Numbers(seconds(array), "instant")
        if array.ndim != 1:
            raise TypeError(f"{where} must hold one value in each row, not {dtype}")
        return array_column(array, where)


def _numeric_column(series: Any, where: str) -> Column:
    """Return numbers of any type. Long integers stay exact, since they may be labels."""
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype in (nw.Decimal, nw.Int128, nw.UInt128):  # a direct cast may round twice
        values = numeric_array(series.cast(nw.String).cast(nw.Float64).to_numpy(), where)
        if has_wide_values(values):
            return array_column(np.array(series.to_list(), object), where)
        return Numbers(values)
    if dtype == nw.Boolean and series.null_count():
        series = series.cast(nw.Float32)
    values = numeric_array(series.to_numpy(), where)
    if dtype in (nw.Int64, nw.UInt64) and values.dtype == float and has_wide_values(values):
        return Numbers(series.fill_null(0).to_numpy(), nulls=series.is_null().to_numpy())
    return Numbers(values)


def vector_column(data: Any, name: str, n_rows: int) -> Column:
    """Read a vector in any container, with the order of its levels if its type has one."""
    if isinstance(data, Numbers | Distinct):  # it has been read
        one_dimension(data.values if isinstance(data, Numbers) else data.codes, name, n_rows)
        return data
    if hasattr(data, "codes") and hasattr(data, "ordered"):  # a pandas Categorical
        codes = one_dimension(data.codes, name, n_rows)
        return Distinct(data.categories.tolist(), codes, "ordered" if data.ordered else "category")
    if hasattr(data, "dictionary_encode"):  # an Arrow array
        import pyarrow as pa

        data = pa.table({name: data})
    table = None
    if is_table(data):
        table = data
    elif hasattr(data, "to_frame"):  # a Series
        table = data.to_frame()
    if table is not None and table.shape == (n_rows, 1):
        table = Table(table)
        return table.column(table.names[0])
    return array_column(one_dimension(any_array(data, name), name, n_rows), name)


def table_like(other: Any, columns: dict[str, Array]) -> Any:
    """Return columns of floats or text, as a table of the other's library and with its index.

    NaN and None become null. If the other is no table, this is a structured array.
    """
    if not is_table(other):
        types = [(name, column.dtype) for name, column in columns.items()]
        return np.rec.fromarrays(list(columns.values()), np.dtype(types)).view(np.ndarray)
    import narwhals.stable.v2 as nw

    frame = Table(other)._frame
    if frame.implementation.is_pandas_like():  # narwhals would turn None into "None"
        return frame.__native_namespace__().DataFrame(columns, index=other.index)
    schema = {
        name: nw.String() if column.dtype == object else nw.Float64()
        for name, column in columns.items()
    }
    table = nw.from_dict(
        {name: column.tolist() for name, column in columns.items()},
        schema,
        backend=frame.implementation,
    )
    return table.with_columns(nw.selectors.numeric().fill_nan(None)).to_native()


def _factorised(series: Any, text: bool) -> tuple[list[Any], Any, bool]:
    """Return the distinct values, each row's place among them, and whether they are in order.

    Narwhals has no call for this, and going through text would cost more than the trees do.
    """
    native = series.to_native()
    if series.implementation.is_polars():
        import polars as pl

        ordered = isinstance(native.dtype, pl.Enum)
        if not ordered:
            native = native.cast(pl.Enum(native.unique().drop_nulls().cast(pl.String)))
        codes = native.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return native.dtype.categories.to_list(), codes, ordered
    if hasattr(native, "cat"):
        return native.cat.categories.tolist(), native.array.codes, native.cat.ordered
    if text and hasattr(native, "factorize"):
        codes, values = native.factorize()
        return values.tolist(), codes, False
    if hasattr(native, "array"):  # a pandas column that Arrow backs
        native = native.array.__arrow_array__()
    return _factorised_arrow(native)


def _factorised_arrow(array: Any) -> tuple[list[Any], Any, bool]:
    import pyarrow as pa

    chunks = pa.chunked_array(array).dictionary_encode()
    # Arrow's own unify_dictionaries refuses a dictionary that has a null entry.
    places: dict[Any, int] = {}
    codes = [np.empty(0, np.intp)]
    dictionary = None
    for chunk in chunks.chunks:
        if dictionary is None or not chunk.dictionary.equals(dictionary):
            dictionary = chunk.dictionary
            found = [places.setdefault(value, len(places)) for value in dictionary.to_pylist()]
            unified = np.array([*found, -1], np.intp)
        codes.append(unified[chunk.indices.cast(pa.int32()).fill_null(-1).to_numpy()])
    return list(places), np.concatenate(codes), chunks.type.ordered
