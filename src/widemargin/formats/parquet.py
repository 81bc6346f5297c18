"""A Parquet file as a table."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from widemargin.formats.dataset import DataError
from widemargin.formats.table import Table, typed, unique_names
from widemargin.formats.unpacking import check_size


def _as_text(column: pa.ChunkedArray) -> pd.Series:
    return column.cast(pa.large_string()).to_pandas()


def _convert(name: str, column: pa.ChunkedArray, decimal: str) -> pd.Series:
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        numbers = column.cast(pa.float64(), safe=False)
        if not pc.any(pc.is_inf(numbers)).as_py():
            return numbers.to_pandas()
    try:
        return typed(_as_text(column), decimal)
    except pa.ArrowException:
        raise DataError(f"column {name!r} holds {kind}, not numbers or text. Remove it.") from None


def read_parquet(source: str, content: bytes, decimal: str) -> Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        stored = sum(about.row_group(each).total_byte_size for each in range(about.num_row_groups))
        check_size(max(stored, about.num_rows * about.num_columns), len(content))
        table = file.read()
    except (pa.ArrowException, OSError):
        raise DataError("it is a damaged Parquet file. Write it again.") from None
    # pandas stores a nameless index as a column.
    table = table.drop_columns([n for n in table.column_names if n.startswith("__index_level_")])
    if 0 in table.shape:
        raise DataError("it has no rows. Check that it was saved whole.")
    columns = dict(zip(unique_names(table.column_names), table.columns, strict=True))
    return Table(
        source,
        pd.DataFrame({name: _convert(name, column, decimal) for name, column in columns.items()}),
        True,
        "Parquet",
        np.arange(1, len(table) + 1),
        lambda name, rows: _as_text(columns[name].take(rows)).str.strip(),
        decimal,
        "row",
    )
