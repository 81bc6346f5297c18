"""Dates as people spell them, read as days since 1970. Times count as their clocks showed them."""

import re

import numpy as np
import pandas as pd

from widemargin.preparation.faults import CellError

ORDERS = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_SPELLINGS = (
    r"[12]\d{3}(?:[-/.]\d\d?[-/.]\d\d?|[-/](?:0\d|1[0-2])|年\d\d?月(?:\d\d?[日号])?)",
    r"\d\d?[-/.]\d\d?[-/.][12]\d{3}|\d\d?[-/]\d\d?[-/]\d\d",
    r"\d\d\.\d\d\.\d\d",  # 1.2.10 is more likely a version.
    rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}\.?[- ]?{_MONTH}|{_MONTH} {_DAY}),?[- ]?(?:\d\d){{1,2}}",
    rf"{_MONTH}[- ]\d{{4}}",
)
_CLOCK = r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))?(?:\s?([ap])m)?"
_ZONE = r"\s?(?:Z|UTC|GMT|[+-][\d:]{2,5})"
_MOMENT = re.compile(rf"({'|'.join(_SPELLINGS)})(?:(?:,?\s{{1,3}}|T){_CLOCK}(?:{_ZONE})?)?", re.I)
_THREE_NUMBERS = re.compile(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)$")


def is_date(text: str) -> bool:
    return _MOMENT.fullmatch(text) is not None


def _split(text: str) -> tuple[str, float]:
    """The date, or nothing if it is none, and the share of its day that has passed."""
    if (match := _MOMENT.fullmatch(text)) is None:
        return "", 0.0
    date, hours, minutes, seconds, half = match.groups()
    if hours is None:
        return date, 0.0
    hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
    return date, (3600 * hour + 60 * int(minutes) + float(seconds or 0)) / 86400


def _as_iso(date: str, order: str) -> str:
    if _THREE_NUMBERS.match(date):
        date = _THREE_NUMBERS.sub(ORDERS[order], date)
        if date[2:3] == "-":  # POSIX's rule for the century
            date = ("19" if date >= "69" else "20") + date
    return date.rstrip("月日号").replace("年", "-").replace("月", "-")


def _days(moments: pd.Series) -> np.ndarray:
    since = moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return since / np.timedelta64(1, "D")


def _parse(dates: list[str], order: str) -> np.ndarray:
    """With NaN for what is no date in this order."""
    iso = pd.Series([_as_iso(each, order) for each in dates])
    days = _days(pd.to_datetime(iso, format="ISO8601", errors="coerce"))
    # The general parser swaps a day and a month that do not fit, so it gets only named months.
    if (is_named := iso.str.contains("[A-Za-z]").to_numpy(bool)).any():
        days[is_named] = _days(pd.to_datetime(iso[is_named], format="mixed", errors="coerce"))
    return days


def read_dates(cells: pd.Series, order: str | None) -> tuple[np.ndarray, str | None]:
    """The days, NaN where missing, and the order in which dates such as 01/02/2024 were read.

    The cells decide that order if they can. If they cannot, `order` must.
    """
    if cells.dtype.kind == "M":
        return _days(cells), order
    codes, texts = pd.factorize(cells)
    if texts.empty:
        return np.full(len(cells), np.nan), order
    spelled, clocks = zip(*(_split(str(each).strip()) for each in texts.tolist()), strict=True)
    places, dates = pd.factorize(np.array(spelled, object))

    def fault(is_bad: np.ndarray, message: str) -> CellError:
        row = int((codes == is_bad[places].argmax()).argmax())
        return CellError(row, str(cells.name), cells.iloc[row], message)

    if any(map(_THREE_NUMBERS.match, dates)):
        readings = {each: _parse(dates, each) for each in dict.fromkeys([order or "dmy", *ORDERS])}
        faults = {each: np.isnan(days).sum() for each, days in readings.items()}
        best = min(faults, key=faults.__getitem__)
        days, differs = readings[best], readings["dmy"] != readings["mdy"]
        is_open = not order and faults["dmy"] == faults["mdy"] == 0
        # Nobody writes the month first with dots.
        if is_open and differs.any() and "." not in dates[differs.argmax()]:
            raise fault(
                differs, "may have the day or the month first. Train with --dates dmy or mdy."
            )
        order = None if is_open and not differs.any() else best
    else:
        days = _parse(dates, "ymd")
    if np.isnan(days).any():
        raise fault(np.isnan(days), "is no date like the column's others. Correct or empty it.")
    return np.append(days[places] + clocks, np.nan)[codes], order
