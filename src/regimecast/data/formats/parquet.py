"""Parquet files, as tables."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from regimecast.data.parsing.names import quoted
from regimecast.data.parsing.tables import Table, table_from_frame
from regimecast.data.series.sizes import check_bytes, check_observations, check_shape
from regimecast.errors import InputError


def table_from_parquet(content: bytes) -> Table:
    try:
        return table_from_frame(_read_within_limits(pa.BufferReader(content)).to_pandas())
    except MemoryError:  # Arrow's is an ArrowException too
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the Parquet file is damaged ({quoted(error)})") from error


def _read_within_limits(file: pa.BufferReader) -> pa.Table:
    """A few kilobytes can stand for gigabytes, so the sizes are checked before anything is expanded."""
    metadata = pq.read_metadata(file)
    check_observations(metadata.num_rows)
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    values = sum(group.column(i).num_values for group in groups for i in range(group.num_columns))
    check_shape(metadata.num_rows, values // max(1, metadata.num_rows))
    size = sum(group.total_byte_size for group in groups)
    check_bytes(size, "unpacked, the file")
    flat = [field.name for field in metadata.schema.to_arrow_schema() if not pa.types.is_nested(field.type)]
    table = pq.ParquetFile(file, read_dictionary=flat).read(flat, use_pandas_metadata=True)
    for chunk in (chunk for column in table.columns for chunk in column.chunks):
        if pa.types.is_dictionary(chunk.type) and not pa.types.is_primitive(chunk.type.value_type):
            size += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
    check_bytes(size, "unpacked, the file")
    return table
