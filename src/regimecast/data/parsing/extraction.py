"""From a table to a clean series, with every row that is left out counted."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from regimecast.data.parsing import names, numerals, tickers
from regimecast.data.parsing.columns import choose_columns
from regimecast.data.parsing.dates import offsets_of, read_dates
from regimecast.data.parsing.evidence import find_evidence
from regimecast.data.parsing.tables import LIKE_A_DATE, Column, Table
from regimecast.data.screening.calendars import is_stray
from regimecast.data.series.auto_transform import FRED_DATES
from regimecast.data.series.cadences import cadence
from regimecast.data.series.findings import Finding
from regimecast.data.series.reading import Reading, ReadOptions
from regimecast.data.series.sizes import check_observations
from regimecast.data.series.window import is_within, thinned
from regimecast.errors import InputError

# Past this share, unreadable cells mean that the column is misunderstood, not that a few are mistyped.
TOLERATED_UNREADABLE = 0.05
BROKEN_FORMULA = r"#(REF|VALUE|DIV/0|NAME|NUM)"
LONGEST_TITLE = 80  # longer text is a disclaimer, whose words say nothing about the series


def extract(table: Table, options: ReadOptions, name: str | None = None) -> Reading:
    """`name` is the file's or symbol's; the column's own stands in where there is none."""
    if options.ticker is not None:
        table, name = tickers.of_ticker(table, options.ticker), str(options.ticker).upper()
    notes: list[str] = []
    skipped = Counter(table.skipped)
    date_cells, column = choose_columns(table, options, notes)
    neighbours = (other.probe for other in table.of_kind("number") if other.position != column.position)
    column = tickers.without_crsp_codes(column)
    values = numerals.read_numbers(column.cells, options.decimal, neighbours, table.favours_point)
    values = tickers.without_crsp_signs(values, column, notes)
    if column.probe.str.endswith("%").any():
        notes.append("The values are percentages, read as written: 1.5% is 1.5.")
    if date_cells is None:
        notes.append("There are no dates, so the rows are steps in the order given.")
        index: pd.Index = pd.RangeIndex(len(values), name="step")
        is_row = pd.Series(is_within(index, options.start, options.end), values.index)
    else:
        dates = read_dates(date_cells, options.date_order, notes, table.epoch)
        index, is_row = pd.DatetimeIndex(dates, name="date"), dates.notna()
        _refuse_second_table(date_cells, is_row, column)
        # A row without a date is in the period asked for if the row before it is.
        is_asked = (
            is_within(pd.Index(dates.ffill().bfill()), options.start, options.end)
            if is_row.any()
            else ~is_row
        )
        _count_undated(date_cells[is_asked], is_row[is_asked], values, skipped, notes)
        is_row &= is_asked
    has_value = np.isfinite(values)
    unreadable = _count_valueless(column, is_row & ~has_value, int(is_row.sum()), skipped, notes)
    kept = (is_row & has_value).to_numpy()
    display_name = name or next((h for h in column.headers if not names.closeness(h)), None)
    series = pd.Series(values.to_numpy(), index, name=display_name or " ".join(column.headers) or "series")
    rows = values.index[kept]
    series, rows = _in_order(series if kept.all() else series[kept], rows, table, options, skipped)
    notes += tickers.joined_tickers(table, values.index[kept])
    evidence = find_evidence(table, column, series, rows, options.decimal)
    series, findings = without_strays(series)
    check_observations(len(series))
    skipped["stray date"] += len(findings)
    if options.end is None:
        findings += _unread_end(table, index, values, unreadable, series.index[-1])
    reading = Reading(
        series,
        column=column.name if column.headers or name else None,
        labels=_labels(table, column, name),
        skipped=dict(+skipped),
        findings=(*(Finding("parsing", note) for note in notes), *findings),
        options=options.lasting,
        blanks=index[(is_row & ~has_value).to_numpy()].unique(),
        zone=() if date_cells is None else offsets_of(date_cells),
        evidence=evidence,
    )
    return thinned(reading, options.every) if options.every else reading


def without_strays(series: pd.Series) -> tuple[pd.Series, list[Finding]]:
    if not (strays := is_stray(series.index)).any():
        return series, []
    labels = cadence(series.index).labels(series.index[strays])
    return series[~strays], [
        Finding("stray date", f"Excluded: {value:.8g} at {label}, a date that cannot be right.", label)
        for label, value in zip(labels, series[strays], strict=True)
    ]


def _unread_end(
    table: Table, index: pd.Index, values: pd.Series, unreadable: pd.Series, last: Any
) -> list[Finding]:
    """Whether something newer than the `last` value could not be read."""
    newest, is_ascending = int((index == last).argmax()), index.dropna()[0] <= index.dropna()[-1]
    beyond = slice(newest + 1, None) if is_ascending else slice(newest)
    rows = unreadable.index[index[values.index.get_indexer(unreadable.index)] > last].tolist()
    # Above a list that is newest first, a row with only a time is a live quote.
    undated = values.index[beyond][index[beyond].isna() & values.notna().to_numpy()[beyond]]
    pattern = r"\d" if is_ascending else LIKE_A_DATE
    rows += [row for row in undated if re.match(pattern, str(table.columns[0].cells[row]))]
    if rows:
        return [Finding("unread end", f"The newest data cannot be read, in row {min(rows)}.")]
    is_cut = is_ascending and table.skipped["cut short"]
    return [Finding("unread end", "The newest row is cut short.")] if is_cut else []


def _refuse_second_table(date_cells: pd.Series, is_dated: pd.Series, column: Column) -> None:
    """Dividends under the prices must not pass as prices. The same header again is only a page break."""
    if is_dated.all() or column.cells.dtype != "str":
        return
    words = column.cells[~is_dated & is_dated.shift(-1, fill_value=False) & is_dated.cummax()].iloc[:100]
    for row, word in zip(words.index, words, strict=True):
        if word and word not in column.headers and names.is_date_name(str(date_cells[row])):
            raise InputError(
                f"row {row} starts a second table, of {names.quoted(word)}: keep one in the file"
            )


def _count_undated(
    cells: pd.Series, is_dated: pd.Series, values: pd.Series, skipped: Counter[str], notes: list[str]
) -> None:
    if is_dated.all():
        return
    text = cells[~is_dated].astype("str").fillna("")
    is_footer = (~text.str.match(r"\d") & (text.index > is_dated[::-1].idxmax())).cummax()
    skipped["footer"] += int(is_footer.sum())
    text = text[~is_footer]
    skipped["no readable date"] += len(text)
    lost = text[values[text.index].notna()]
    if lost.size or not is_dated.any():
        _report_unreadable(lost if lost.size else cells.astype("str"), len(cells), "a date", notes)


def _count_valueless(
    column: Column, is_valueless: pd.Series, rows: int, skipped: Counter[str], notes: list[str]
) -> pd.Series:
    """Gives the cells that hold something other than a number."""
    text = column.cells[is_valueless].astype("str").fillna("")
    unreadable = text[~numerals.is_missing(text)]
    skipped["no value"] += len(text) - len(unreadable)
    skipped["not a number"] += len(unreadable)
    if len(unreadable) == rows and 1 < unreadable.nunique() <= rows / 4:
        example = names.quoted(unreadable.iloc[0])
        raise InputError(
            f"column {names.quoted(column.name)} holds no numbers, but words such as {example}: "
            "to model them as symbols, fit with --noise categorical"
        )
    if unreadable.size:
        _report_unreadable(unreadable, rows - skipped["no value"], "a finite number", notes)
    if len(text) == rows:
        raise InputError(f"column {names.quoted(column.name)} has no values")
    return pd.concat([unreadable, text[text.str.match(BROKEN_FORMULA)]])


def _report_unreadable(text: pd.Series, rows: int, expected: str, notes: list[str]) -> None:
    problem = f"{names.quoted(text.iloc[0])} in row {text.index[0]} is not {expected}"
    if len(text) > 1:
        problem += f" ({len(text):,} of {rows:,} rows are not)"
    if len(text) > max(TOLERATED_UNREADABLE * rows, min(2, rows // 3)):
        raise InputError(problem)
    notes.append(f"Skipped: {problem}.")


def _in_order(
    series: pd.Series, rows: pd.Index, table: Table, options: ReadOptions, skipped: Counter[str]
) -> tuple[pd.Series, pd.Index]:
    """The series and its row numbers, `rows`, by ascending date and with one value a date."""
    if not series.index.is_unique:
        is_repeat = series.reset_index(name="value").duplicated().to_numpy()
        is_rival = series.index.duplicated() & ~is_repeat
        if is_rival.any() and options.duplicates is None:
            raise InputError(_conflict(series, rows, int(is_rival.argmax()), table))
        skipped["repeated row"] += int(is_repeat.sum())
        skipped["another value for the same date"] += int(is_rival.sum())
        is_kept = ~series.index.duplicated(keep="last" if options.duplicates == "last" else "first")
        series = series[is_kept]
        rows = rows[is_kept]
    if series.index.is_monotonic_increasing:
        return series, rows
    order = series.index.argsort()
    return series.iloc[order], rows[order]


def _conflict(series: pd.Series, rows: pd.Index, later: int, table: Table) -> str:
    earlier = int((series.index == series.index[later]).argmax())
    clash = (
        f"{cadence(series.index).label(series.index[later])} has two values, {series.iloc[earlier]:.10g} in "
        f"row {rows[earlier]} and {series.iloc[later]:.10g} in row {rows[later]}"
    )
    named = [column for column in table.columns if names.TICKER.search(names.plain(column.name))]
    for column in table.of_kind("text") + named:
        pair = [str(column.cells[rows[earlier]]), str(column.cells[rows[later]])]
        if all(pair) and pair[0] != pair[1]:
            clash += f", for {names.listed(pair)}: choose one with --ticker, or"
            break
    else:
        if (repeats := int(series.index.duplicated().sum())) > max(2, len(series) / 4):
            return (
                f"{clash}, and {repeats:,} rows repeat a date: give each row its full date and time, "
                "or drop those rows with --duplicates first or --duplicates last"
            )
        clash += ":"
    return f"{clash} use --duplicates first or --duplicates last"


def _labels(table: Table, column: Column, name: str | None) -> tuple[str, ...]:
    labels = [name, *column.headers]
    # With several series in a file, its name and title may describe another of them.
    if len(table.of_kind("number")) > 1 and column.headers and not _is_price_field(column):
        return column.headers
    symbols = [text.probe.iloc[0] for text in table.of_kind("text") if text.probe.nunique() == 1]
    labels += [text for text in (*symbols, *table.titles) if len(text) <= LONGEST_TITLE]
    labels += [FRED_DATES] * (table.columns[0].name == FRED_DATES)
    return tuple(dict.fromkeys(label for label in labels if label))


def _is_price_field(column: Column) -> bool:
    words = names.plain(column.headers[0])
    return bool(names.closeness(words)) or words in ("open", "high", "low")
