"""The `widemargin-svm-predict` command."""

import sys
from collections.abc import Sequence

from widemargin.cli.libsvm.command import LAPLACE, Arguments, run
from widemargin.cli.loading import load_scikit_learn
from widemargin.formats.dataset import DataError, naming
from widemargin.formats.libsvm.data import read_labelled
from widemargin.formats.libsvm.model import CLASSIFIERS, REGRESSORS, read_model
from widemargin.formats.writing import replacing
from widemargin.workflows.outputs import check_output

USAGE = """\
Usage: widemargin-svm-predict [options] test_file model_file output_file

Predicts as LIBSVM's svm-predict does, from its models or from widemargin-svm-train's.

-b 0|1  write each class's probability too (default 0)
-q      print nothing
"""


def _predict(arguments: Arguments) -> None:
    wants_chances = is_quiet = False
    for flag in arguments.flags():
        if flag == "-b":
            wants_chances = bool(arguments.whole(0, 1))
        elif flag == "-q":
            is_quiet = True
        else:
            raise arguments.unknown()
    path, model_path, output = arguments.files(3, 3)
    check_output(output, path, model_path)
    model, data, lines = read_model(model_path), read_labelled(path), []
    if wants_chances and len(model.prob_a) < len(model.rho):
        raise DataError(f"{model_path}: it has no probabilities. Train with -b 1, or leave it out.")
    if len(model.prob_a) and not wants_chances:
        lines.append("Model supports probability estimates, but disabled in prediction.")
    load_scikit_learn(with_pandas=False)
    from widemargin.workflows.libsvm import prediction

    with naming(data.source):
        if wants_chances and model.svm_type in CLASSIFIERS:
            predicted, chances = prediction.predict_chances(model, data.pairs)
        else:
            predicted, chances = prediction.predict(model, data.pairs), None
    with naming(output), replacing(output, "ascii") as file:
        file.writelines(prediction.format_predictions(model, predicted, chances))

    actual = data.pairs.leading[:, 0]
    if model.svm_type in REGRESSORS:
        error, correlation = prediction.regression_figures(predicted, actual)
        lines += [f"{LAPLACE}{model.prob_a[0]:g}"] if wants_chances else []
        lines.append(f"Mean squared error = {error:g} (regression)")
        lines.append(f"Squared correlation coefficient = {correlation:g} (regression)")
    else:
        right, total = int((predicted == actual).sum()), len(actual)
        lines.append(f"Accuracy = {right / total * 100:g}% ({right}/{total}) (classification)")
    if not is_quiet:
        print(*lines, sep="\n")


def main(words: Sequence[str] | None = None) -> int:
    return run(_predict, USAGE, words)


if __name__ == "__main__":
    sys.exit(main())
