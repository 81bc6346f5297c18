"""Each command as a whole process, beside a script of pandas and scikit-learn for the same job.

python benchmarks/command_line.py [--rows 300 20000]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

# As `widemargin train` does: 5 folds, or one above 10,000 rows, and then all rows.
PEER_TRAIN = """
import json, joblib, pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

X = pd.read_csv("data.csv")
y = X.pop("label")
numbers = make_pipeline(StandardScaler(), SimpleImputer(add_indicator=True))
columns = make_column_transformer(
    (numbers, list(X.filter(like="x"))), (OneHotEncoder(handle_unknown="ignore"), ["region"])
)
model = make_pipeline(columns, SVC(cache_size=2000))
folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
scores = cross_val_score(model, X, y, cv=folds[: 1 if len(y) > 10_000 else 5])
joblib.dump(model.fit(X, y), "peer.joblib")
print(json.dumps({"accuracy": scores.mean()}))
"""
PEER_PREDICT = """
import joblib, pandas as pd
X = pd.read_csv("data.csv")
X[["id"]].assign(label=joblib.load("peer.joblib").predict(X)).to_csv("peer.csv", index=False)
"""
PEER_EVALUATE = """
import joblib, pandas as pd
from sklearn.metrics import classification_report, confusion_matrix
X = pd.read_csv("data.csv")
predicted = joblib.load("peer.joblib").predict(X)
print(classification_report(X["label"], predicted), confusion_matrix(X["label"], predicted))
"""
JOBS = {
    "train data.csv -o model --json": PEER_TRAIN,
    "predict model data.csv -o out.csv": PEER_PREDICT,
    "evaluate model data.csv": PEER_EVALUATE,
    "plot model data.csv -o out.png": None,
    "info model": None,
    "--help": None,
}


def write_table(path: Path, rows: int) -> None:
    """Twenty measurements with a few empty cells, a category, an id and two classes."""
    random = np.random.default_rng(0)
    X, regions = random.normal(size=(rows, 20)), random.integers(6, size=rows)
    score = X[:, 0] * X[:, 1] + X[:, 2] + regions % 2 + random.normal(size=rows) / 2
    X[random.random(rows) < 0.05, 3] = np.nan
    table = pd.DataFrame((X * np.arange(1, 21)).round(3)).add_prefix("x")
    table["region"] = np.array(list("ABCDEF"))[regions]
    table["label"] = np.where(score > 0.5, "yes", "no")
    table.to_csv(path, index_label="id")


def run(arguments: list[str], folder: str, repeats: int) -> tuple[float, str]:
    """The best seconds, and the accuracy if one was printed."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = subprocess.run(
            [sys.executable, *arguments], cwd=folder, check=True, capture_output=True, text=True
        )
        times.append(time.perf_counter() - started)
        if times[-1] > 10 and arguments[0] == "-c":  # The peer compiles nothing.
            break
    is_json = result.stdout.startswith("{")
    return min(times), f" ({json.loads(result.stdout)['accuracy']:.3f})" if is_json else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 20_000])
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    print("| Rows | Command | Seconds | Script's | Ratio |\n|--:|---|--:|--:|--:|")
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            write_table(Path(folder, "data.csv"), rows)
            for command, script in JOBS.items():
                ours, score = run(["-m", "widemargin", *command.split()], folder, arguments.repeats)
                line = f"| {rows:,} | `{command.split()[0]}` | {ours:.2f}{score} |"
                if script is None:
                    print(f"{line} | |", flush=True)
                    continue
                theirs, score = run(["-c", script], folder, arguments.repeats)
                print(f"{line} {theirs:.2f}{score} | {theirs / ours:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
