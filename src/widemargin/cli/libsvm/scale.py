"""The `widemargin-svm-scale` command."""

import sys
from collections.abc import Sequence

from widemargin.cli.libsvm.command import Arguments, UsageError, run
from widemargin.formats.libsvm.data import read_labelled
from widemargin.formats.libsvm.pairs import format_pairs
from widemargin.formats.libsvm.ranges import read_ranges, write_ranges
from widemargin.workflows.libsvm import scaling
from widemargin.workflows.outputs import check_output

USAGE = """\
Usage: widemargin-svm-scale [options] data_file

Scales as LIBSVM's svm-scale does, to standard output.

-l lower        what each feature's least value becomes (default -1)
-u upper        what its greatest becomes (default 1)
-y lower upper  scale the labels too
-s range_file   save the ranges
-r range_file   scale by saved ranges and limits
"""


def _scale(arguments: Arguments) -> None:
    limits, label_limits = {"-l": -1.0, "-u": 1.0}, None
    files: dict[str, str] = {}
    for flag in arguments.flags():
        if flag in limits:
            limits[flag] = arguments.number()
        elif flag == "-y":
            label_limits = arguments.number(), arguments.number()
        elif flag in ("-s", "-r"):
            files[flag] = arguments.text()
        else:
            raise arguments.unknown()
    (path,), (lower, upper) = arguments.files(1, 1), limits.values()
    if lower >= upper or (label_limits and label_limits[0] >= label_limits[1]):
        raise UsageError("each lower limit must be below its upper limit. Check -l, -u and -y.")
    if len(files) > 1:
        raise UsageError("give -s for the training file and -r for the others, not both.")
    if "-s" in files:
        check_output(files["-s"], path)

    data = read_labelled(path)
    if "-r" in files:
        ranges = read_ranges(files["-r"])
        scaling.warn_of_new_features(data.pairs, ranges)
    else:
        ranges = scaling.find_ranges(data.pairs, (lower, upper))
    ranges = scaling.with_labels(ranges, data.pairs, label_limits)
    if "-s" in files:
        write_ranges(ranges, files["-s"])
    for piece in scaling.scale(data.pairs, ranges):
        sys.stdout.writelines(format_pairs(piece, "%g"))


def main(words: Sequence[str] | None = None) -> int:
    return run(_scale, USAGE, words)


if __name__ == "__main__":
    sys.exit(main())
