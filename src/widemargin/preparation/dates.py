"""Dates as people spell them, read as days since 1970."""

import re

import numpy as np
import pandas as pd

from widemargin.preparation.faults import CellError

ORDERS = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\\.?"
_CLOCK = (
    r"(?:(?:,?\s{1,3}|T)\d\d?:\d\d[\d:.]{0,13}(?:\s?[ap]m)?(?:\s?(?:Z|UTC|GMT|[+-][\d:]{2,5}))?)?"
)
_YEAR_FIRST = r"[12]\d{3}(?:[-/.]\d\d?[-/.]\d\d?|[-/](?:0\d|1[0-2])|年\d\d?月(?:\d\d?[日号])?)"
# With dots, 1.2.10 is more likely a version.
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.][12]\d{3}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_NAMED = rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}\.?[- ]?{_MONTH}|{_MONTH} {_DAY}),?[- ]?(?:\d\d){{1,2}}"
_DATE = re.compile(rf"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}|{_MONTH}[- ]\d{{4}}){_CLOCK}", re.I)
_THREE_NUMBERS = re.compile(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)")


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def _as_iso(text: str, order: str) -> str:
    if _THREE_NUMBERS.match(text):
        text = _THREE_NUMBERS.sub(ORDERS[order], text)
        if text[2:3] == "-":  # POSIX's rule for the century
            text = ("19" if text >= "69" else "20") + text
    return re.sub("月$|[日号]", "", text).replace("年", "-").replace("月", "-")


def _days(moments: pd.Series) -> np.ndarray:
    """Times count as their clocks showed them, in whichever zone."""
    since = moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return since / np.timedelta64(1, "D")


def _parse(texts: pd.Series, order: str) -> np.ndarray:
    """With NaN for what is no date in this order."""
    spelled = texts.where([is_date(each) for each in texts], "")
    spelled = spelled.str.replace(r"(:[\d.]+)\s?(?:Z|UTC|GMT|[+-][\d:]+)$", r"\1", regex=True)
    iso = pd.Series([_as_iso(each, order) for each in spelled])
    days = _days(pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True))
    # The general parser is slow, and swaps a day and a month that do not fit: it gets only words.
    is_worded = np.isnan(days) & iso.str.contains("[a-su-z]", case=False).to_numpy(bool)
    if is_worded.any():
        worded = pd.to_datetime(iso[is_worded], format="mixed", errors="coerce", utc=True)
        days[is_worded] = _days(worded)
    return days


def read_dates(cells: pd.Series, order: str | None) -> tuple[np.ndarray, str | None]:
    """The days, NaN where missing, and the order in which dates such as 01/02/2024 were read.

    The cells decide that order if they can. If they cannot, `order` must.
    """
    if cells.dtype.kind == "M":
        return _days(cells), order
    codes, distinct = pd.factorize(cells)
    texts = pd.Series([str(each).strip() for each in distinct], dtype=object)

    def fault(is_bad: np.ndarray, message: str) -> CellError:
        place = int(is_bad.argmax())
        return CellError(int((codes == place).argmax()), str(cells.name), texts[place], message)

    if texts.empty:
        return np.full(len(cells), np.nan), order
    if any(map(_THREE_NUMBERS.match, texts)):
        readings = {each: _parse(texts, each) for each in dict.fromkeys([order or "dmy", *ORDERS])}
        faults = {each: np.isnan(days).sum() for each, days in readings.items()}
        best = min(faults, key=faults.__getitem__)
        days, differs = readings[best], readings["dmy"] != readings["mdy"]
        is_open = best == "dmy" and not order and faults["dmy"] == faults["mdy"] == 0
        # Nobody writes the month first with dots.
        if is_open and differs.any() and "." not in texts[differs.argmax()][:3]:
            raise fault(differs, "may have the day or the month first. Give --dates dmy or mdy.")
        order = order if is_open and not differs.any() else best
    else:
        days = _parse(texts, "ymd")
    if np.isnan(days).any():
        raise fault(np.isnan(days), "is no date like the column's others. Correct or empty it.")
    return np.append(days, np.nan)[codes], order
