"""The valid values of each estimator parameter."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

Rule = tuple[Callable[[Any], bool], str]

LARGEST_C = 1e100  # stands for infinity, so that a problem with no solution cannot overflow


def _one_of(*options: str) -> Rule:
    names = ", ".join(map(repr, options))
    wanted = f"one of {names}" if len(options) > 1 else names
    return lambda value: isinstance(value, str) and value in options, wanted


def _number(is_valid: Callable[[Any], bool], wanted: str, kind: type = Real) -> Rule:
    kinds = (float, int, kind) if kind is Real else (int, kind)  # An abstract class is slow to ask.
    return lambda value: isinstance(value, kinds) and is_valid(value), wanted


def _either(*rules: Rule) -> Rule:
    (first, first_wanted), (rest, wanted) = rules[0], _either(*rules[1:]) if rules[2:] else rules[1]
    return lambda value: first(value) or rest(value), f"{first_wanted}, or {wanted}"


def _several(rule: Rule) -> Rule:
    def is_valid(values: Any) -> bool:
        return np.ndim(values) == 1 and len(values) > 0 and all(map(rule[0], values))

    return _either(_NONE, (is_valid, f"a list of values, each {rule[1]}"))


_NONE: Rule = lambda value: value is None, "None"
_BOOLEAN: Rule = lambda value: isinstance(value, bool | np.bool_), "True or False"
_POSITIVE = _number(lambda value: 0 < value < math.inf, "a positive number")
_NOT_NEGATIVE = _number(lambda value: 0 <= value < math.inf, "a number that is not negative")
_COUNT = _number(lambda value: value >= 0, "a whole number that is not negative", Integral)

RULES: dict[str, Rule] = {
    "C": _number(lambda value: value > 0, "a positive number"),
    "nu": _number(lambda value: 0 < value <= 1, "a number above 0 and at most 1"),
    "epsilon": _NOT_NEGATIVE,
    "kernel": _either(
        _one_of("linear", "poly", "rbf", "sigmoid", "precomputed"),
        (callable, "a kernel object or a function"),
    ),
    "degree": _COUNT,
    "gamma": _either(_NOT_NEGATIVE, _one_of("scale", "auto")),
    "coef0": _number(math.isfinite, "a finite number"),
    "tol": _POSITIVE,
    "shrinking": _BOOLEAN,
    "probability": _either(_BOOLEAN, _one_of("deprecated")),
    "cache_size": _either(_POSITIVE, _one_of("auto")),
    "class_weight": _either(
        (lambda value: isinstance(value, dict), "a dict"), _one_of("balanced"), _NONE
    ),
    "verbose": _either(_BOOLEAN, _COUNT),
    "max_iter": _number(lambda value: value >= -1, "a whole number, or -1 for no limit", Integral),
    "max_time": _either(_NONE, _number(lambda value: value > 0, "a positive number of seconds")),
    "decision_function_shape": _one_of("ovr", "ovo"),
    "break_ties": _either(_one_of("auto"), _BOOLEAN),
    "multiclass": _one_of("ovo", "ovr"),
    "random_state": _either(
        _NONE, _COUNT, (lambda value: isinstance(value, np.random.RandomState), "a RandomState")
    ),
    "n_jobs": _either(_NONE, _number(lambda value: value != 0, "a whole number but 0", Integral)),
    "device": _one_of("cpu", "cuda"),
    "warm_start": _BOOLEAN,
    "max_rows": _either(
        _NONE, _number(lambda value: value > 1, "a whole number from 2 up", Integral)
    ),
}
RULES |= {
    "Cs": _several(RULES["C"]),
    "gammas": _several(RULES["gamma"]),
    "epsilons": _several(RULES["epsilon"]),
    "cv": _either(
        _NONE,
        _number(lambda value: value >= 2, "a number of folds from 2 up", Integral),
        (lambda value: not isinstance(value, str | Real), "a splitter or a list of splits"),
    ),
    "p": _number(lambda value: 1 <= value < math.inf, "a number from 1 up"),
    "n_estimators": _number(lambda value: value > 0, "a positive whole number", Integral),
    "max_samples": _either(
        _number(lambda value: value > 0, "a positive whole number", Integral),
        _number(lambda value: 0 < value <= 1, "a share above 0 and at most 1.0"),
        _one_of("auto"),
    ),
    "balanced": _BOOLEAN,
    "oob_score": _BOOLEAN,
    "method": _one_of("lp", "alignment"),
    "scoring": _either(
        _NONE, (lambda value: isinstance(value, str) or callable(value), "one name or function")
    ),
}

_LINEAR_RULES = RULES | {
    "C": _POSITIVE,
    "dual": _either(_one_of("auto"), _BOOLEAN),
    "fit_intercept": _BOOLEAN,
    "intercept_scaling": _POSITIVE,
    "max_iter": _COUNT,
}
LINEAR_SVC_RULES = _LINEAR_RULES | {
    "penalty": _one_of("l1", "l2"),
    "loss": _one_of("hinge", "squared_hinge"),
    "multi_class": _one_of("ovr", "crammer_singer"),
}
LINEAR_SVR_RULES = _LINEAR_RULES | {
    "loss": _one_of("epsilon_insensitive", "squared_epsilon_insensitive")
}


def store_parameters(estimator: Any, arguments: dict[str, Any]) -> None:
    """Keep a constructor's `locals()` as attributes, untouched, as scikit-learn requires."""
    for name, value in arguments.items():
        if name != "self":
            setattr(estimator, name, value)


def check_parameters(estimator: Any, rules: dict[str, Rule] = RULES) -> None:
    """Check each attribute that has a rule; `get_params` is too slow for a small fit."""
    for name, value in vars(estimator).items():
        if name in rules and not rules[name][0](value):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {rules[name][1]}. "
                f"Got {value!r} instead."
            )


def make_seed(random_state: Any) -> int:
    """None counts as 0, so that a fit repeats."""
    return 0 if random_state is None else int(check_random_state(random_state).randint(2**31 - 1))
