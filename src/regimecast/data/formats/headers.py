"""Which of the rows above a table's data are its header, and what they call each column."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from regimecast.data.parsing import names
from regimecast.data.parsing.tables import Column, cell_kinds

MOST_HEADER_ROWS = 6  # unless names are stacked over more


@dataclass
class Header:
    cells: pd.DataFrame  # by row number: the row that names the columns, then the others
    is_stacked: bool = False  # whether each column's cells are the words of one name

    def column(self, cells: pd.Series, position: int) -> Column:
        """Name the column of these cells, whose position counts from 1."""
        own = self.cells.iloc[:, position - 1]
        lines = _texts(own.sort_index())
        if self.is_stacked and len(lines) > 1:
            return Column(cells, position, (" ".join(lines), *lines), lines=lines)
        return Column(cells, position, _texts(own), lines=lines)


def _texts(cells: pd.Series) -> tuple[str, ...]:
    return tuple(" ".join(cell.split()) for cell in cells if cell)


def find_header(preamble: pd.DataFrame) -> Header:
    """Find the header among the rows above the data. The cells that it leaves out are titles."""
    if preamble.empty or _is_described(preamble):
        return Header(preamble)
    preamble = _with_merged_cells_filled(preamble)
    stack = _ragged_stack(preamble)
    if stack is not None:
        return Header(stack, is_stacked=True)
    cells = preamble.loc[_header_rows(preamble)]
    return Header(cells, is_stacked=_has_a_word_at_two_heights(cells))


def _is_described(preamble: pd.DataFrame) -> bool:
    """Statistical offices name the columns first, and then describe each in rows labelled on the left."""
    if len(preamble) <= 3 or preamble.iloc[0, 0] or (preamble.iloc[0, 1:] == "").any():
        return False
    return bool((preamble.iloc[-3:, :2] != "").all(axis=None)) and not _names_a_close(preamble.iloc[1:])


def _names_a_close(rows: pd.DataFrame) -> bool:
    """Tell whether one of the rows reads like "Date, Close"."""
    return any(
        names.DATE.fullmatch(names.plain(first)) and any(map(names.closeness, rest))
        for first, *rest in rows.to_numpy()
    )


def _with_merged_cells_filled(preamble: pd.DataFrame) -> pd.DataFrame:
    """Repeat a label that a spreadsheet wrote once over a group of columns, such as a ticker's bars."""
    cells = preamble.to_numpy(dtype=object, copy=True)
    for upper, lower in pairwise(cells[-MOST_HEADER_ROWS:, 1:]):
        starts = np.flatnonzero(upper != "")
        if not starts.size or (lower == "").any():
            continue
        groups = np.split(lower, starts)[1:]
        if len(groups) > 1:
            is_merged = all(len(group) > 1 and group[0] == groups[0][0] for group in groups)
        else:
            is_merged = starts[0] == 0 and _is_one_set_of_bars(upper[0], lower)
        if is_merged:
            upper[starts[0] :] = np.repeat(upper[starts], [len(group) for group in groups])
    return pd.DataFrame(cells, preamble.index, preamble.columns, dtype="str")


def _is_one_set_of_bars(label: str, fields: np.ndarray) -> bool:
    return not names.closeness(label) and {"open", "close"} <= set(map(names.plain, fields))


def _is_labelled(rows: pd.DataFrame) -> np.ndarray:
    """Tell which rows begin with a label and its value, as in "Currency, USD"."""
    return (rows.iloc[:, :2] != "").all(axis=1).to_numpy()


def _ragged_stack(preamble: pd.DataFrame) -> pd.DataFrame | None:
    """Find names that are wrapped over as many rows as each needs, and that all end on the last row."""
    is_filled = (preamble != "").to_numpy(copy=True)
    if is_filled.shape[1] < 3:
        return None
    is_filled[:-1][_is_labelled(preamble)[:-1]] = False
    is_in_stack = np.logical_and.accumulate(is_filled[::-1])[::-1]
    heights = is_in_stack.sum(axis=0)[1:]
    is_named = (preamble.iloc[-2:, 1:] != "").any().to_numpy()
    is_wrapped = (heights > 1).sum() > 1 and len(set(heights[is_named])) > 1
    if not is_wrapped or not heights[is_named].all():
        return None
    return preamble.where(is_in_stack, "").iloc[-heights.max() :].iloc[::-1]


def _has_a_word_at_two_heights(header: pd.DataFrame) -> bool:
    """Fields, tickers and units each keep to one row, whereas the words of wrapped names do not."""
    if _is_labelled(header).sum() > 1:
        return False
    places = defaultdict(list)
    for row, cells in enumerate(header.iloc[:, 1:].to_numpy()):
        for column, cell in enumerate(cells):
            if words := names.plain(cell):
                places[words].append((row, column))
    for found in places.values():
        rows, columns = zip(*found, strict=True)
        if len(set(rows)) > 1 and len(set(columns)) > 1:
            return True
    return False


def _header_rows(preamble: pd.DataFrame) -> list[int]:
    """Give the number of the row that names the columns, then those with tickers, groups or units."""
    near = preamble.iloc[-MOST_HEADER_ROWS:]
    filled = (near != "").sum(axis=1)
    is_title = (filled == 1) & (near.iloc[:, 0] != "") & (near.shape[1] > 1)
    wide = near[~is_title & (filled >= filled.max() / 2)]

    def merit(row: int) -> tuple[int, ...]:
        cells = [str(cell) for cell in near.loc[row]]
        has_date = any(names.is_date_name(cell) and len(cell) < 20 for cell in cells)
        is_setting = "date" in cell_kinds(pd.Series(cells, dtype="str"))  # as in "Start date, 2020-01-02"
        return not is_setting, max(map(names.closeness, cells)) > 1, has_date, not cells[0], row

    if wide.empty:
        return []
    main = max(wide.index, key=merit)
    rows = [row for row in near.index if row > main]
    above = main - 1
    while above in near.index and near.loc[above].iloc[1:].any():
        rows.append(above)
        above -= 1
    return [main, *rows]
