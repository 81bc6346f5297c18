"""LIBSVM's model file: a header of named values, the line "SV", and a line for each vector."""

import re
from dataclasses import dataclass, field
from os import PathLike

import numpy as np

from widemargin.formats.dataset import DataError, naming
from widemargin.formats.libsvm.data import read_content
from widemargin.formats.libsvm.pairs import LineError, Pairs, format_pairs, parse_pairs
from widemargin.formats.writing import replacing

# In the order of their numbers on the command line.
SVM_TYPES = "c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"
KERNEL_TYPES = "linear", "polynomial", "rbf", "sigmoid", "precomputed"
CLASSIFIERS, REGRESSORS = SVM_TYPES[:2], SVM_TYPES[3:]

_KERNEL_PARAMETERS = {
    "polynomial": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
}
_KEYS = {
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "probA", "probB", "nr_sv", "prob_density_marks"),  # The last is read past.
}


def _nothing() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True)
class Model:
    """A machine's score is its sum of coefficients times kernel values, minus its rho.

    A classifier has a machine for each pair of classes, positive for the one first in `labels`.
    """

    svm_type: str
    kernel_type: str
    degree: int
    gamma: float
    coef0: float
    rho: np.ndarray
    # By class. Before its pairs, a vector has a coefficient against each class but its own. Under a
    # precomputed kernel its only pair is 0:serial number.
    vectors: Pairs
    labels: np.ndarray = field(default_factory=_nothing)
    counts: np.ndarray = field(default_factory=_nothing)  # of each class's vectors
    prob_a: np.ndarray = field(default_factory=_nothing)  # for regression, the residuals' scale
    prob_b: np.ndarray = field(default_factory=_nothing)


def write_model(model: Model, path: str | PathLike[str]) -> None:
    numbers = {
        name: [getattr(model, name)] for name in _KERNEL_PARAMETERS.get(model.kernel_type, ())
    }
    numbers |= {
        "nr_class": [len(model.labels) or 2],
        "total_sv": [len(model.vectors.counts)],
        "rho": model.rho.tolist(),
        "label": model.labels.tolist(),
        "probA": model.prob_a.tolist(),
        "probB": model.prob_b.tolist(),
        "nr_sv": model.counts.tolist(),
    }
    with naming(path), replacing(path, "ascii") as file:
        file.write(f"svm_type {model.svm_type}\nkernel_type {model.kernel_type}\n")
        for name, values in numbers.items():
            if values or name == "rho":
                file.write(" ".join([name, *(f"{value:.17g}" for value in values)]) + "\n")
        file.write("SV\n")
        # LIBSVM rounds the vectors to 8 digits, but reads them all.
        for text in format_pairs(model.vectors, "%r"):
            file.write(text.replace(".0 ", " "))


def _damaged(fault: str) -> DataError:
    return DataError(f"it is not a whole LIBSVM model: {fault}. Train it again.")


class _Header:
    def __init__(self, text: str) -> None:
        self.words = {words[0]: words[1:] for line in text.split("\n") if (words := line.split())}
        if unknown := [key for key in self.words if key not in _KEYS]:
            raise _damaged(f"its header has a line {unknown[0][:40]!r}")

    def choice(self, key: str, choices: tuple[str, ...]) -> str:
        word = " ".join(self.words.get(key, []))
        if word not in choices:
            raise _damaged(f"{key} should be one of {', '.join(choices)}")
        return word

    def numbers(self, key: str, count: int, kind: type = float) -> np.ndarray:
        try:
            numbers: np.ndarray = np.array(self.words.get(key, []), kind)
            if len(numbers) == count and np.isfinite(numbers).all():
                return numbers
        except (ValueError, OverflowError):
            pass
        raise _damaged(f"{key} should have {count} number{'s' * (count != 1)}")


def _parse_model(text: str) -> Model:
    divider = re.search(r"^SV[ \t]*\n", text, re.MULTILINE)
    if divider is None:
        raise _damaged('it has no line "SV"')
    header = _Header(text[: divider.start()])
    svm_type = header.choice("svm_type", SVM_TYPES)
    kernel_type = header.choice("kernel_type", KERNEL_TYPES)
    parameters = {"degree": 3, "gamma": 0.0, "coef0": 0.0}
    for name in _KERNEL_PARAMETERS.get(kernel_type, ()):
        parameters[name] = header.numbers(name, 1, type(parameters[name])).item()
    is_classifier = svm_type in CLASSIFIERS
    classes = max(header.numbers("nr_class", 1, int).item(), 1) if is_classifier else 2
    machines = classes * (classes - 1) // 2
    arrays = {"rho": header.numbers("rho", machines)}
    if is_classifier:
        arrays["labels"] = header.numbers("label", classes, int)
        arrays["counts"] = header.numbers("nr_sv", classes, int)
    if "probA" in header.words:
        arrays["prob_a"] = header.numbers("probA", machines)
        arrays["prob_b"] = header.numbers("probB", machines * is_classifier)

    body, first_line = text[divider.end() :], text.count("\n", 0, divider.end()) + 1
    try:
        vectors = parse_pairs(body.encode(), classes - 1, first_line)
    except LineError as error:
        raise _damaged(f"line {error.line} is no support vector") from None
    total = header.numbers("total_sv", 1, int).item()
    if len(vectors.counts) != total:
        raise _damaged(f"it should end after {total} support vectors")
    if not text.endswith("\n"):
        raise _damaged("its last line has no line end, so it may be cut short")
    if is_classifier and (arrays["counts"].sum() != total or arrays["counts"].min() < 0):
        raise _damaged("nr_sv does not add up to total_sv")
    if kernel_type == "precomputed" and ((vectors.counts != 1).any() or (vectors.values < 1).any()):
        raise _damaged("each support vector should be 0:serial number")
    degree, gamma, coef0 = parameters.values()
    return Model(svm_type, kernel_type, int(degree), gamma, coef0, vectors=vectors, **arrays)


def read_model(path: str | PathLike[str]) -> Model:
    with naming(path):
        return _parse_model(read_content(path).decode())
