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
    columns: list[Column]
    layout: tuple[str, ...]  # what each column holds

    def joined(self) -> Column:
        """Write each row's parts as one date, for the reader of dates."""
        texts = []
        for column, part in zip(self.columns, self.layout, strict=True):
            text = column.cells.astype("str").fillna("").str.removesuffix(".0")
            texts.append("Q" + text.str.lstrip("Qq") if part == "quarter" else text)
        dates = texts[0]
        for text in texts[1:]:
            dates = dates + "-" + text
        return Column(dates.str.strip("-"), self.columns[-1].position)


def named_parts(table: Table) -> DateParts | None:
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
    numbers = pd.DataFrame(dict(zip(parts.layout, map(_numbers, parts.columns), strict=True))).dropna()
    if not all(_holds(numbers[part], part) for part in parts.layout):
        return False
    if "day" in parts.layout:
        return _are_days_in_order(numbers)
    period = "month" if "month" in parts.layout else "quarter"
    steps = (numbers["year"] * PERIODS_A_YEAR[period] + numbers[period]).diff().dropna()
    return bool(max((steps == 1).mean(), (steps == -1).mean()) >= NEARLY_ALL)


def _are_days_in_order(numbers: pd.DataFrame) -> bool:
    months = numbers["year"] * 12 + numbers["month"]
    days = numbers["day"]
    # Beside one row a month, small counts are values unless they keep to the month's start or end.
    if months.is_unique and not (days.nunique() == 1 or days.max() <= 4 or days.min() >= 25):
        return False
    if numbers["year"].is_unique and numbers["month"].nunique() > 1:
        return False  # yearly rows fall in the same month
    steps = (months * 31 + days).diff().dropna()
    steps = steps[steps != 0]
    return bool(max((steps > 0).mean(), (steps < 0).mean()) >= NEARLY_ALL)
