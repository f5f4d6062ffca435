"""Dates whose year, month and day, or year and quarter, are in columns of their own."""

from dataclasses import dataclass

import pandas as pd

from regimecast.data.parsing import names
from regimecast.data.parsing.tables import Column, Table

NAMED_LAYOUTS = (("year", "month", "day"), ("year", "month"), ("year", "quarter"))
DAY_LAYOUTS = (("year", "month", "day"), ("day", "month", "year"), ("month", "day", "year"))
PERIOD_LAYOUTS = (("year", "month"), ("month", "year"), ("year", "quarter"), ("quarter", "year"))
RANGES = {"year": (1700, 2200), "quarter": (1, 4), "month": (1, 12), "day": (1, 31)}
PERIODS_A_YEAR = {"month": 12, "quarter": 4}
PROBED_ROWS = 1000
FEWEST_ROWS = 3
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class DateParts:
    """The columns that together date each row."""

    columns: list[Column]
    layout: tuple[str, ...]  # what each column holds

    def joined(self) -> Column:
        """Write each row's parts as one date, for the reader of dates."""
        texts = []
        for column, part in zip(self.columns, self.layout, strict=True):
            text = column.cells.astype("str").fillna("").str.removesuffix(".0")
            if part == "quarter":
                text = "Q" + text.str.lstrip("Qq")
            texts.append(text)
        dates = texts[0]
        for text in texts[1:]:
            dates = dates + "-" + text
        return Column(dates.str.strip("-"), self.columns[-1].position)


def named_parts(table: Table) -> DateParts | None:
    """Find columns that are named "year" and "month", or as in another of the usual layouts."""
    by_name = {names.plain(column.name): column for column in table.columns}
    for layout in NAMED_LAYOUTS:
        if by_name.keys() >= set(layout):
            return DateParts([by_name[name] for name in layout], layout)
    return None


def parts_by_shape(columns: list[Column]) -> DateParts | None:
    """Find neighbouring columns of whole numbers that count through the calendar, whatever their names."""
    numeric = [column for column in columns if column.kind == "number"]
    years = [column for column in numeric if _holds(_numbers(column), "year")]
    by_position = {column.position: column for column in numeric}
    for layout in (*DAY_LAYOUTS, *PERIOD_LAYOUTS):
        for year in years:
            first = year.position - layout.index("year")
            positions = range(first, first + len(layout))
            if not by_position.keys() >= set(positions):
                continue
            parts = DateParts([by_position[position] for position in positions], layout)
            if _counts_through_the_calendar(parts):
                return parts
    return None


def _numbers(column: Column) -> pd.Series:
    return pd.to_numeric(column.cells.iloc[:PROBED_ROWS], errors="coerce").astype("float64").dropna()


def _holds(numbers: pd.Series, part: str) -> bool:
    is_in_range = numbers.between(*RANGES[part]) & (numbers % 1 == 0)
    return len(numbers) >= FEWEST_ROWS and bool(is_in_range.mean() >= NEARLY_ALL)


def _counts_through_the_calendar(parts: DateParts) -> bool:
    by_part = {part: _numbers(column) for part, column in zip(parts.layout, parts.columns, strict=True)}
    numbers = pd.DataFrame(by_part).dropna()
    if not all(_holds(numbers[part], part) for part in parts.layout):
        return False
    if "day" in parts.layout:
        return _are_days_in_order(numbers)
    period = "month" if "month" in parts.layout else "quarter"
    periods = numbers["year"] * PERIODS_A_YEAR[period] + numbers[period]
    steps = periods.diff().dropna()
    share_rising = (steps == 1).mean()
    share_falling = (steps == -1).mean()
    return bool(max(share_rising, share_falling) >= NEARLY_ALL)


def _are_days_in_order(numbers: pd.DataFrame) -> bool:
    months = numbers["year"] * 12 + numbers["month"]
    days = numbers["day"]
    # Beside one row a month, small counts are values unless they keep to the month's start or end.
    could_date_months = days.nunique() == 1 or days.max() <= 4 or days.min() >= 25
    if months.is_unique and not could_date_months:
        return False
    if numbers["year"].is_unique and numbers["month"].nunique() > 1:
        return False  # Yearly rows would fall in the same month.
    steps = (months * 31 + days).diff().dropna()
    steps = steps[steps != 0]
    share_rising = (steps > 0).mean()
    share_falling = (steps < 0).mean()
    return bool(max(share_rising, share_falling) >= NEARLY_ALL)
