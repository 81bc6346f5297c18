"""What each column of a table holds. No label is looked at."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from widemargin.preparation.dates import is_date
from widemargin.text import tokenize

USED = "number", "category", "date", "text"  # The other kinds say why a column is left out.
FEW = 20  # different values, which are surely categories
MOST_PHRASES = 50  # Past this, wordy categories are better read as text.
FEWEST_WORDS = 3  # in a typical cell of text
SAMPLE = 200  # different values, by which text is judged

_ID_WORDS = "id", "uid", "uuid", "idx", "identifier", "rownames", "rowid"
_ID_NAME = re.compile(
    rf"(?i:(^|[\W_])({'|'.join(_ID_WORDS)})$|^id[\W_]|^(index|no\.?|nr\.?|#|unnamed: 0)$)"
    r"|[^A-Z]I[Dd]$|(编号|序号|学号|工号|单号|考号|卡号|账号|证号|手机号|编码|編號|序號)$"
)
_SERIAL_NAME = re.compile(r"(?i:(^|[\W_])(no|nr|number|key|code|serial))\.?$|[a-z](No|Number|Key)$")
_AXIS_NAME = re.compile(
    r"(?i)^[xt]\d?$|(^|[\W_])(age|time|year|month|week|day|hour)s?($|[\W_])|[年月日天时]"
)
_WHOLE = re.compile(r"([+-]?\d{1,30})(\.0*)?")


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # one of USED, or "id", "constant", "empty" or "dropped"
    date_order: str | None = None  # of dates such as 01/02/2024

    @property
    def is_used(self) -> bool:
        return self.kind in USED


def identity(value: object) -> str:
    """The same for each spelling of one category: `Yes` and `yes.`, or `+1`, `01` and `1.0`."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).split()).casefold()
    if text[-2:-1].isalpha():
        text = text.rstrip(".。")
    whole = _WHOLE.fullmatch(text)
    return str(int(whole[1])) if whole else text


def has_id_name(name: str) -> bool:
    return _ID_NAME.search(name.strip()) is not None


def _is_numbering(name: str, values: np.ndarray) -> bool:
    """Measurements are not all different whole numbers that nearly fill their range, unless they
    are steps of time or along an axis."""
    low, high = values.min(), values.max()
    is_full = high < low + 1.5 * len(values) and not (low >= 1800 and high <= 2100)
    is_suspect = (is_full and not _AXIS_NAME.search(name)) or _SERIAL_NAME.search(name)
    if not is_suspect or len(values) <= FEW or (values != np.rint(values)).any():
        return False
    return len(np.unique(values)) == len(values)


def _number_kind(name: str, values: np.ndarray) -> str:
    present = values[~np.isnan(values)]
    if not len(present):
        return "empty"
    if len(present) == len(values) and present.min() == present.max():
        return "constant"
    if has_id_name(name):
        if (present != np.rint(present)).any():
            return "number"
        is_long = np.abs(present).max() >= 2**53  # so that different ids may be the same float
        return "id" if is_long or 2 * len(np.unique(present)) > len(present) else "category"
    return "id" if _is_numbering(name, values) else "number"


def _count_words(text: str) -> float:
    """Without spaces, as in Chinese, two characters make about one word."""
    unspaced = sum(len(each) == 1 and each > "\u0dff" for each in tokenize(text[:200]))
    return max(len(text[:200].split()), unspaced / 2)


def _text_kind(name: str, cells: pd.Series) -> str:
    distinct = cells.dropna().unique()
    if not len(distinct):
        return "empty"
    sample = [str(each).strip() for each in distinct[:: len(distinct) // SAMPLE + 1]]
    present, count = cells.count(), len(distinct)
    if present == len(cells) and count <= FEW and len(set(map(identity, sample))) == 1:
        return "constant"
    if cells.dtype.kind == "M" or np.mean([is_date(each) for each in sample]) > 0.5:
        return "date"
    is_varied = 2 * count > present
    if has_id_name(name):
        return "id" if is_varied else "category"
    if np.mean([_count_words(each) for each in sample]) >= FEWEST_WORDS:
        return "text" if is_varied or count > MOST_PHRASES else "category"
    return "id" if count == len(cells) or count > max(FEW, len(cells) / 2) else "category"


def _kinds(frame: pd.DataFrame) -> dict[str, str]:
    """A Series for each of thousands of columns would be slow, so numbers come as one array."""
    names = [name for name, dtype in frame.dtypes.items() if dtype.kind in "iuf"]
    numbers = frame[names].to_numpy(np.float64, na_value=np.nan)
    # Beside named columns, a first one without a name is the index that pandas or R wrote.
    is_named = not all(re.fullmatch(r"column \d+", name) for name in frame)
    titles = ["serial" if is_named and name == "column 1" else name for name in names]
    kinds = dict(zip(names, map(_number_kind, titles, numbers.T), strict=True))
    return kinds | {name: _text_kind(name, frame[name]) for name in frame if name not in kinds}


def survey(
    frame: pd.DataFrame,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    dates: str | None = None,
) -> list[Column]:
    """Each column's kind. Those in `keep` are used even if they look like ids."""
    for name in {*drop, *keep} - set(frame.columns):
        raise ValueError(f"There is no column {name!r} to drop or keep.")
    kinds = _kinds(frame.drop(columns=list(drop)))
    columns = [Column(name, kinds.get(name, "dropped")) for name in frame]
    # Alone, a run of numbers is the x of a curve, and short distinct texts are messages.
    is_bare = not any(each.is_used for each in columns)
    for place, column in enumerate(columns):
        name = column.name
        if column.kind == "id" and (name in keep or (is_bare and not has_id_name(name))):
            columns[place] = Column(name, "number" if frame[name].dtype.kind in "iuf" else "text")
        elif column.kind == "date":
            columns[place] = Column(name, "date", dates)
    return columns
