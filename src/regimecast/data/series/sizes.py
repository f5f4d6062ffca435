"""Checks that refuse an input past the limits, before any time or memory is spent on it."""

from regimecast import limits
from regimecast.errors import InputError

SPARE_ROWS = 1_000  # Titles, headers and footers are not observations.
MAX_CELLS = 50_000_000


def check_bytes(size: int, what: str = "the file") -> None:
    if size > limits.MAX_FILE_BYTES:
        raise InputError(
            f"{what} is over the limit of {limits.MAX_FILE_BYTES / 2**20:,.0f} MB: keep fewer rows or columns"
        )


def check_observations(count: int) -> None:
    if count > limits.MAX_OBSERVATIONS:
        raise InputError(
            f"{count:,} rows are over the limit of {limits.MAX_OBSERVATIONS:,} observations: "
            "keep a shorter period or longer bars"
        )


def check_shape(rows: int, columns: int = 1) -> None:
    if rows > limits.MAX_OBSERVATIONS + SPARE_ROWS:
        check_observations(rows)
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are over the limit of {MAX_CELLS:,} cells: "
            "keep only the dates and prices"
        )
