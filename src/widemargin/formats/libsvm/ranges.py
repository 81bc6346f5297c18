"""svm-scale's range file: the limits to scale to, and each feature's least and greatest value."""

import re
from dataclasses import dataclass
from os import PathLike

import numpy as np

from widemargin.formats.dataset import DataError, naming
from widemargin.formats.libsvm.data import read_content
from widemargin.formats.libsvm.pairs import MOST_INDEX
from widemargin.formats.writing import replacing

Span = tuple[float, float]


@dataclass(frozen=True)
class Ranges:
    limits: Span
    indices: np.ndarray  # rising; a feature that is not here is left out
    least: np.ndarray
    greatest: np.ndarray
    label_limits: Span | None = None  # None leaves the labels as they are
    label_span: Span = (0.0, 0.0)


def write_ranges(ranges: Ranges, path: str | PathLike[str]) -> None:
    def line(*numbers: float) -> str:
        return " ".join(f"{number:.17g}" for number in numbers) + "\n"

    with naming(path), replacing(path, "ascii") as file:
        if ranges.label_limits:
            file.write("y\n" + line(*ranges.label_limits) + line(*ranges.label_span))
        file.write("x\n" + line(*ranges.limits))
        file.writelines(map(line, ranges.indices, ranges.least, ranges.greatest))


def _parse_ranges(text: str) -> Ranges:
    parts = re.fullmatch(r"\s*(?:y([^x]*))?x(.*)", text, re.DOTALL)
    if parts is None:
        raise ValueError
    labels, numbers = (np.array(part.split(), float) for part in parts.groups(""))
    lower, upper = numbers[:2].tolist()
    indices, least, greatest = numbers[2:].reshape(-1, 3).T
    is_index = (np.diff(indices, prepend=-1) >= 1) & (indices <= MOST_INDEX)
    if not (np.isfinite([*labels, *numbers]).all() and is_index.all()):
        raise ValueError
    varies = least != greatest
    features = (lower, upper), indices[varies].astype(np.int32), least[varies], greatest[varies]
    if parts[1] is None:
        return Ranges(*features)
    label_lower, label_upper, label_least, label_greatest = labels.tolist()
    return Ranges(*features, (label_lower, label_upper), (label_least, label_greatest))


def read_ranges(path: str | PathLike[str]) -> Ranges:
    with naming(path):
        text = read_content(path).decode()
        try:
            return _parse_ranges(text)
        except ValueError:
            raise DataError("it is not a whole range file. Save it again with -s.") from None
