"""What one cell says: a number as people write them, nothing, or a column's name."""

import math
import re
import unicodedata
from collections.abc import Iterable
from itertools import product

TARGET_NAMES = "label", "target", "class", "y"
MISSING = {"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>"}
MISSING_IN_ANY_CASE = sorted(
    {"".join(letters) for word in MISSING for letters in product(*({k, k.upper()} for k in word))}
)
# Among words these may be a category, but among numbers they are a gap.
NO_NUMBER = MISSING | {"-", "--", "\u2013", "\u2014", ".", "none", "missing", "n.a.", "\\n"}

_CURRENCY = "[$€£¥]? ?"
_NUMBERS = {
    decimal: re.compile(
        rf"(?P<open>\()?(?P<sign>[-+])?{_CURRENCY}(?P<inner>-)?"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})++|\d++|(?=[{decimal}]\d))"
        rf"(?:[{decimal}](?P<fraction>\d*+))?(?P<exponent>[eE][-+]?\d+)?"
        rf" ?(?P<percent>%)?{_CURRENCY}(?(open)\)|(?P<after>-)?)"
    )
    for decimal, grouping in (".,", ",.")
}
PLAIN_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]*)?")  # Most are, and need no more thought.
_UNGROUPED = str.maketrans("", "", ".,' ")


def parse_number(cell: str, decimal: str) -> float | None:
    """Also with thousands grouped, a currency or percent sign, or an accountant's minus."""
    if not cell.isascii():
        # Full-width digits and no-break spaces; 10 with a raised 2 must not become 102.
        cell = re.sub("[\uff01-\uffe5\xa0\u2009\u202f]+", _plain, cell).replace("\u2212", "-")
    match = _NUMBERS[decimal].fullmatch(cell)
    if match is None:
        return None
    bracket, sign, inner, whole, fraction, exponent, percent, after = match.groups("")
    number = float(f"{whole.translate(_UNGROUPED)}.{fraction}{exponent}")
    if not math.isfinite(number):
        return None
    number = number / 100 if percent else number
    return -number if bracket or inner or after or sign == "-" else number


def _plain(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


def is_number(cell: str) -> bool:
    if PLAIN_NUMBER.fullmatch(cell):
        return True
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def is_gap(cell: str) -> bool:
    return cell.lower() in NO_NUMBER


def name_key(name: str) -> str:
    """The same for "PassengerId", "passenger_id" and "Passenger ID"."""
    return re.sub(r"[\s_#]", "", unicodedata.normalize("NFKC", name).casefold())


def known_names(expected: Iterable[str]) -> set[str]:
    """The keys of the names that give a header away. A number might be data."""
    return {name_key(name) for name in (*TARGET_NAMES, *expected) if not is_number(name)} - {""}
