"""Our three commands against LIBSVM's, and on a small file against scikit-learn, as processes.

python benchmarks/libsvm_commands.py DATA_FOLDER [train | predict | scale]...
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

# The command, and its words. Each side predicts from its own model, so `train` must come first.
JOBS = [
    ("train", "{files}/a9a {side}.a9a"),
    ("train", "{files}/heart_scale {side}.heart"),
    ("predict", "{files}/a9a.t {side}.a9a out"),
    ("predict", "{files}/heart_scale {side}.heart out"),
    ("scale", "{files}/a9a"),
]
_READ = """
import sys, joblib, sklearn.datasets, sklearn.svm
X, y = sklearn.datasets.load_svmlight_file(sys.argv[1])
X = X.toarray()
"""
SCRIPTS = {
    "train": _READ + "print(joblib.dump(sklearn.svm.SVC(gamma='auto').fit(X, y), 'script.model'))",
    "predict": _READ + "print(joblib.load('script.model').score(X, y))",
}
ENOUGH_SECONDS, MOST_RUNS = 5, 3


def _time(command: list[str], folder: str) -> tuple[float, str]:
    """The best of a few runs, or of one slow one, and the last line printed."""
    times: list[float] = []
    while sum(times) < ENOUGH_SECONDS and len(times) < MOST_RUNS:
        started = time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
        times.append(time.perf_counter() - started)
    return min(times), done.stdout.decode().splitlines()[-1][:50]


def main(files: Path, wanted: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, template in JOBS:
            if wanted and name not in wanted:
                continue
            words = {
                side: [word.format(files=files, side=side) for word in template.split()]
                for side in ("ours", "theirs")
            }
            command = [sys.executable, "-m", f"widemargin.cli.libsvm.{name}", *words["ours"]]
            subprocess.run(command, cwd=folder, capture_output=True, check=True)  # compiles
            ours, our_line = _time(command, folder)
            theirs, their_line = _time([f"svm-{name}", *words["theirs"]], folder)
            print(
                f"{name} {Path(words['ours'][0]).name}: {ours:.2f} s against {theirs:.2f} s, "
                f"{theirs / ours:.2g}x ({our_line} | {their_line})",
                flush=True,
            )
            if "heart" in template:
                script = _time([sys.executable, "-c", SCRIPTS[name], words["ours"][0]], folder)[0]
                print(f"  a scikit-learn script: {script:.2f} s, {script / ours:.2g}x", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() / "files", sys.argv[2:])
