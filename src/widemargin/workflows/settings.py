"""The choices that `train` takes. Each is an option of the command, under the same name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from widemargin.formats.dataset import DataError, listed
from widemargin.formats.options import ReadOptions

TASKS = "classify", "regress", "novelty"

_CHOICES = {
    "task": TASKS,
    "kernel": ("rbf", "linear", "poly", "sigmoid"),
    "device": ("cpu", "cuda"),
    "dates": ("dmy", "mdy", "ymd"),
}
_RANGES = {
    "C": (lambda value: 0 < value < math.inf, "above 0"),
    "gamma": (lambda value: 0 < value < math.inf, "above 0"),
    "degree": (lambda value: 1 <= value <= 100, "from 1 to 100"),
    "coef0": (math.isfinite, "finite"),
    "epsilon": (lambda value: 0 <= value < math.inf, "0 or more"),
    "nu": (lambda value: 0 < value <= 1, "above 0 and at most 1"),
    "max_time": (lambda value: value > 0, "above 0"),
    "folds": (lambda value: value >= 2, "2 or more"),
    "seed": (lambda value: 0 <= value < 2**32, "from 0 to 4294967295"),
}
_ONLY_FOR = {
    "C": ("classify", "regress"),
    "tune": ("classify", "regress"),
    "proba": ("classify",),
    "balance": ("classify",),
    "epsilon": ("regress",),
    "nu": ("novelty",),
    "gamma": ("rbf", "poly", "sigmoid"),
    "coef0": ("poly", "sigmoid"),
    "degree": ("poly",),
}


def _option(name: str) -> str:
    return "-C" if name == "C" else f"--{name.replace('_', '-')}"


def read_options(sheet: str | int | None = None, **others: Any) -> ReadOptions:
    return ReadOptions(sheet=None if sheet is None else str(sheet), **others)


def divide(choices: dict[str, Any]) -> tuple["Settings", ReadOptions]:
    """Those for training, and those for reading."""
    names = {each.name for each in fields(ReadOptions)} & choices.keys()
    own = {name: value for name, value in choices.items() if name not in names}
    return Settings(**own), read_options(**{name: choices[name] for name in names})


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the data."""

    target: str | int | None = None
    task: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    groups: str | None = None
    dates: str | None = None
    scale: bool = True
    kernel: str | None = None
    C: float | None = None
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    epsilon: float | None = None
    nu: float | None = None
    proba: bool = False
    balance: bool = False
    tune: bool = False
    max_time: float | None = None
    folds: int | None = None
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise DataError(f"{_option(name)} must be one of {listed(choices)}, not {value!r}.")
        for name, (is_valid, wanted) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not is_valid(value):
                raise DataError(f"{_option(name)} must be {wanted}, not {value:g}.")
        if self.max_time and not self.tune:
            raise DataError("--max-time bounds the search. Add --tune, or leave it out.")

    def refuse_idle(self, task: str, kernel: str) -> None:
        """An option that would have no effect shows that something else was meant."""
        for name, uses in _ONLY_FOR.items():
            value = getattr(self, name)
            if value is not None and value is not False and not {task, kernel} & set(uses):
                option, chosen = ("--task", task) if uses[0] in TASKS else ("--kernel", kernel)
                raise DataError(
                    f"{_option(name)} needs {option} {' or '.join(uses)}, and here that is "
                    f"{chosen}. Leave it out, or give {option}."
                )
