"""The `widemargin-svm-train` command."""

import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from widemargin.cli.libsvm.command import LAPLACE, Arguments, UsageError, run
from widemargin.cli.loading import load_scikit_learn
from widemargin.formats.dataset import naming
from widemargin.formats.libsvm.data import SparseRows, read_labelled
from widemargin.formats.libsvm.model import KERNEL_TYPES, REGRESSORS, SVM_TYPES, write_model
from widemargin.workflows.libsvm.settings import Settings
from widemargin.workflows.outputs import check_output

USAGE = """\
Usage: widemargin-svm-train [options] training_file [model_file]

Trains as LIBSVM's svm-train does. The model goes to NAME.model here, unless it is named.

-s type       0 C-SVC, 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR (default 0)
-t kernel     0 linear, 1 polynomial, 2 RBF, 3 sigmoid, 4 precomputed (default 2)
-d degree     of the polynomial (default 3)
-g gamma      of the kernel (default 1 / the number of features)
-r coef0      added inside the polynomial and the sigmoid (default 0)
-c cost       C, for C-SVC and regression (default 1)
-n nu         for nu-SVC, one-class and nu-SVR (default 0.5)
-p epsilon    half the width of epsilon-SVR's tube (default 0.1)
-m megabytes  for the kernel cache (default 100)
-e tolerance  at which to stop (default 0.001)
-h 0|1        shrinking (default 1)
-b 0|1        fit probabilities too (default 0)
-wi weight    multiplies C for the class labelled i, in C-SVC (default 1)
-v folds      cross-validate, and write no model
-q            print nothing about the training
"""

_SETTINGS: dict[str, tuple[str, Callable[[Arguments], Any]]] = {
    "-s": ("svm_type", lambda arguments: SVM_TYPES[arguments.whole(0, 4)]),
    "-t": ("kernel_type", lambda arguments: KERNEL_TYPES[arguments.whole(0, 4)]),
    "-d": ("degree", lambda arguments: arguments.whole(0)),
    "-g": ("gamma", Arguments.not_negative),
    "-r": ("coef0", Arguments.number),
    "-c": ("cost", Arguments.positive),
    "-n": ("nu", lambda arguments: arguments.number("above 0, up to 1", lambda nu: 0 < nu <= 1)),
    "-p": ("epsilon", Arguments.not_negative),
    "-m": ("cache_size", Arguments.positive),
    "-e": ("tolerance", Arguments.positive),
    "-h": ("shrinking", lambda arguments: bool(arguments.whole(0, 1))),
    "-b": ("probability", lambda arguments: bool(arguments.whole(0, 1))),
}


def _parse(arguments: Arguments) -> tuple[Settings, int | None, bool]:
    """The settings, the number of folds, and whether to be quiet."""
    values: dict[str, Any] = {}
    weights: dict[int, float] = {}
    folds, is_quiet = None, False
    for flag in arguments.flags():
        if flag in _SETTINGS:
            name, read = _SETTINGS[flag]
            values[name] = read(arguments)
        elif match := re.fullmatch(r"-w([-+]?\d+)", flag):
            weights[int(match[1])] = weights.get(int(match[1]), 1) * arguments.positive()
        elif flag == "-v":
            folds = arguments.whole(2)
        elif flag == "-q":
            is_quiet = True
        else:
            raise arguments.unknown()
    settings = Settings(**values, weights=weights)
    if settings.svm_type == "one_class" and settings.probability:
        raise UsageError("a one-class machine has no probabilities. Leave out -b 1.")
    return settings, folds, is_quiet


def _cross_validate(settings: Settings, data: SparseRows, folds: int) -> None:
    from widemargin.workflows.libsvm.prediction import regression_figures
    from widemargin.workflows.libsvm.training import cross_validate

    predicted, actual = cross_validate(settings, data.pairs, folds), data.pairs.leading[:, 0]
    if settings.svm_type in REGRESSORS:
        error, correlation = regression_figures(predicted, actual)
        print(f"Cross Validation Mean squared error = {error:g}")
        print(f"Cross Validation Squared correlation coefficient = {correlation:g}")
    else:
        print(f"Cross Validation Accuracy = {100 * (predicted == actual).sum() / len(actual):g}%")


def _train(arguments: Arguments) -> None:
    settings, folds, is_quiet = _parse(arguments)
    path, *named = arguments.files(1, 2)
    output = named[0] if named else Path(path).name + ".model"
    if not folds:
        check_output(output, path)
    data = read_labelled(path)
    load_scikit_learn(with_pandas=False)  # only now, so that a mistake above is told at once
    from widemargin.workflows.libsvm.summary import summarise
    from widemargin.workflows.libsvm.training import check, train

    with naming(data.source):
        settings = check(settings, data.pairs)
        if folds:
            return _cross_validate(settings, data, folds)
        trained = train(settings, data.pairs)
    write_model(trained.model, output)
    if not is_quiet:
        if settings.svm_type in REGRESSORS and settings.probability:
            print(f"{LAPLACE} {trained.model.prob_a[0]:g}")
        print(*summarise(settings, trained, data.pairs), sep="\n")


def main(words: Sequence[str] | None = None) -> int:
    return run(_train, USAGE, words)


if __name__ == "__main__":
    sys.exit(main())
