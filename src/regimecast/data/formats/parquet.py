"""Parquet files, as tables."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from regimecast.data.parsing.names import quoted
from regimecast.data.parsing.tables import Table, table_from_frame
from regimecast.data.series.sizes import check_bytes, check_observations, check_shape
from regimecast.errors import InputError


def table_from_parquet(content: bytes) -> Table:
    """Read a Parquet file's columns, apart from any that are nested."""
    try:
        arrow_table = _read_within_limits(pa.BufferReader(content))
        return table_from_frame(arrow_table.to_pandas())
    except MemoryError:  # Arrow's MemoryError is an ArrowException too.
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the Parquet file is damaged ({quoted(error)})") from error


def _read_within_limits(file: pa.BufferReader) -> pa.Table:
    """Check each size before anything is expanded, since a few kilobytes can stand for gigabytes."""
    metadata = pq.read_metadata(file)
    check_observations(metadata.num_rows)
    value_count = 0
    stored_bytes = 0
    for group_number in range(metadata.num_row_groups):
        group = metadata.row_group(group_number)
        stored_bytes += group.total_byte_size
        for column_number in range(group.num_columns):
            value_count += group.column(column_number).num_values
    values_per_row = value_count // max(1, metadata.num_rows)
    check_shape(metadata.num_rows, values_per_row)
    check_bytes(stored_bytes, "unpacked, the file")

    schema = metadata.schema.to_arrow_schema()
    flat_columns = [field.name for field in schema if not pa.types.is_nested(field.type)]
    table = pq.ParquetFile(file, read_dictionary=flat_columns).read(flat_columns, use_pandas_metadata=True)
    check_bytes(stored_bytes + _expanded_text_bytes(table), "unpacked, the file")
    return table


def _expanded_text_bytes(table: pa.Table) -> int:
    """Return the size that the dictionary-encoded text would have with every cell written out."""
    total = 0
    for column in table.columns:
        for chunk in column.chunks:
            if pa.types.is_dictionary(chunk.type) and not pa.types.is_primitive(chunk.type.value_type):
                cell_lengths = pc.binary_length(chunk.dictionary).take(chunk.indices)
                total += pc.sum(cell_lengths).as_py() or 0
    return total
