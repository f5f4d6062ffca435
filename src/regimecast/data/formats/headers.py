"""Which of the rows above a table's data are its header, and what they call each column."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from regimecast.data.parsing import names
from regimecast.data.parsing.tables import Column, cell_kinds

MOST_HEADER_ROWS = 6  # Only stacked names may take more.


@dataclass
class Header:
    """The rows that name a table's columns."""

    cells: pd.DataFrame  # by row number: the row that names the columns, then the others
    is_stacked: bool = False  # whether each column's cells are the words of one name

    def column(self, cells: pd.Series, position: int) -> Column:
        """Name the column of these cells, whose position counts from 1."""
        own_cells = self.cells.iloc[:, position - 1]
        lines = _texts(own_cells.sort_index())
        if self.is_stacked and len(lines) > 1:
            stacked_name = " ".join(lines)
            return Column(cells, position, (stacked_name, *lines), lines=lines)
        return Column(cells, position, _texts(own_cells), lines=lines)


def _texts(cells: pd.Series) -> tuple[str, ...]:
    """Return the filled cells, with single spaces between their words."""
    return tuple(" ".join(cell.split()) for cell in cells if cell)


def find_header(preamble: pd.DataFrame) -> Header:
    """Find the header among the rows above the data. The cells that it leaves out are titles."""
    if preamble.empty or _has_descriptions_under_names(preamble):
        return Header(preamble)
    preamble = _fill_merged_cells(preamble)
    stack = _ragged_stack(preamble)
    if stack is not None:
        return Header(stack, is_stacked=True)
    cells = preamble.loc[_header_rows(preamble)]
    return Header(cells, is_stacked=_has_a_word_at_two_heights(cells))


def _has_descriptions_under_names(preamble: pd.DataFrame) -> bool:
    """Tell whether the names come first and labelled rows then describe them, as at statistical offices."""
    if len(preamble) <= 3:
        return False
    is_corner_empty = not preamble.iloc[0, 0]
    if not is_corner_empty or (preamble.iloc[0, 1:] == "").any():
        return False
    if not _is_labelled(preamble.iloc[-3:]).all():
        return False
    return not _names_a_close(preamble.iloc[1:])


def _names_a_close(rows: pd.DataFrame) -> bool:
    """Tell whether one of the rows reads like "Date, Close"."""
    for first, *others in rows.to_numpy():
        if names.DATE.fullmatch(names.plain(first)) and any(names.closeness(cell) for cell in others):
            return True
    return False


def _fill_merged_cells(preamble: pd.DataFrame) -> pd.DataFrame:
    """Repeat a label that a spreadsheet wrote once over a group of columns, such as a ticker's bars."""
    cells = preamble.to_numpy(dtype=object, copy=True)
    for upper, lower in pairwise(cells[-MOST_HEADER_ROWS:, 1:]):
        starts = np.flatnonzero(upper != "")
        if not starts.size or (lower == "").any():
            continue
        groups = np.split(lower, starts)[1:]
        if len(groups) > 1:
            first_field = groups[0][0]
            is_merged = all(len(group) > 1 and group[0] == first_field for group in groups)
        else:
            is_merged = starts[0] == 0 and _is_one_set_of_bars(upper[0], lower)
        if is_merged:
            widths = [len(group) for group in groups]
            upper[starts[0] :] = np.repeat(upper[starts], widths)
    return pd.DataFrame(cells, preamble.index, preamble.columns, dtype="str")


def _is_one_set_of_bars(label: str, fields: np.ndarray) -> bool:
    if names.closeness(label):
        return False
    field_names = {names.plain(field) for field in fields}
    return "open" in field_names and "close" in field_names


def _is_labelled(rows: pd.DataFrame) -> np.ndarray:
    """Tell which rows begin with a label and its value, as in "Currency, USD"."""
    return (rows.iloc[:, :2] != "").all(axis=1).to_numpy()


def _ragged_stack(preamble: pd.DataFrame) -> pd.DataFrame | None:
    """Find names that are wrapped over as many rows as each needs, and that all end on the last row."""
    if preamble.shape[1] < 3:
        return None
    is_filled = (preamble != "").to_numpy(copy=True)
    labelled_rows_above = np.flatnonzero(_is_labelled(preamble)[:-1])
    is_filled[labelled_rows_above] = False
    # A cell is in the stack if it and every cell under it are filled.
    is_in_stack = np.logical_and.accumulate(is_filled[::-1])[::-1]
    heights = is_in_stack.sum(axis=0)[1:]
    is_named = (preamble.iloc[-2:, 1:] != "").any().to_numpy()
    name_heights = heights[is_named]

    has_wrapped_names = (heights > 1).sum() > 1
    is_ragged = len(set(name_heights)) > 1
    all_end_on_last_row = (name_heights > 0).all()
    if not (has_wrapped_names and is_ragged and all_end_on_last_row):
        return None
    stack = preamble.where(is_in_stack, "").iloc[-heights.max() :]
    return stack.iloc[::-1]


def _has_a_word_at_two_heights(header: pd.DataFrame) -> bool:
    """Tell whether a word recurs in another row and column, as only the words of wrapped names do."""
    if _is_labelled(header).sum() > 1:
        return False
    rows_of_word = defaultdict(set)
    columns_of_word = defaultdict(set)
    for row, cells in enumerate(header.iloc[:, 1:].to_numpy()):
        for column, cell in enumerate(cells):
            word = names.plain(cell)
            if word:
                rows_of_word[word].add(row)
                columns_of_word[word].add(column)
    return any(len(rows_of_word[word]) > 1 and len(columns_of_word[word]) > 1 for word in rows_of_word)


def _header_rows(preamble: pd.DataFrame) -> list[int]:
    """Return the number of the row that names the columns, then of those with tickers, groups or units."""
    near = preamble.iloc[-MOST_HEADER_ROWS:]
    filled_counts = (near != "").sum(axis=1)
    has_several_columns = near.shape[1] > 1
    is_title = (filled_counts == 1) & (near.iloc[:, 0] != "") & has_several_columns
    is_wide = filled_counts >= filled_counts.max() / 2
    candidates = near.index[is_wide & ~is_title]
    if candidates.empty:
        return []

    names_row = max(candidates, key=lambda row: _rank_as_names(near, row))
    other_rows = [row for row in near.index if row > names_row]
    above = names_row - 1
    while above in near.index and near.loc[above].iloc[1:].any():
        other_rows.append(above)
        above -= 1
    return [names_row, *other_rows]


def _rank_as_names(rows: pd.DataFrame, row: int) -> tuple[int, ...]:
    """Return a sort key that is greatest for the row most likely to name the columns."""
    cells = [str(cell) for cell in rows.loc[row]]
    is_setting = "date" in cell_kinds(pd.Series(cells, dtype="str"))  # as in "Start date, 2020-01-02"
    names_a_close = any(names.closeness(cell) > names.PRICE_RANK for cell in cells)
    names_a_date = any(names.is_date_name(cell) and len(cell) < 20 for cell in cells)
    is_corner_empty = not cells[0]
    return not is_setting, names_a_close, names_a_date, is_corner_empty, row
