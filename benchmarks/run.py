"""Time widemargin beside its peers, and check that its solutions are as accurate.

python benchmarks/run.py                  generated data
python benchmarks/run.py --data FOLDER    the public data sets; see docs/speed.md
"""

import argparse
import importlib.util
import json
import math
import pickle
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from contenders import MODULES, OURS, peers_of
from startup import report_startup
from workloads import GENERATED, PUBLIC, Workload

Result = dict[str, float]

LARGEST_GAP = 1.1e-3
LARGEST_SCORE_LOSS = 0.003
LARGEST_EXCESS = 1.001  # of a linear objective over scikit-learn's


def _contend(library: str, folder: Path, repeats: int, patience: float) -> Result | None:
    output, script = folder / f"{library}.json", Path(__file__).with_name("contenders.py")
    arguments = [script, library, folder / "workload.pickle", output, repeats, patience]
    run = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if run.returncode and "Timeout" not in run.stderr:
        raise RuntimeError(f"{library} failed:\n{run.stderr}")
    return json.loads(output.read_text()) if output.exists() else None


def race(workload: Workload, data: Path, repeats: int) -> tuple[Result, dict[str, Result]]:
    with tempfile.TemporaryDirectory() as name:
        folder, peers = Path(name), {}
        content = workload.estimator, workload.parameters, workload.load(data)
        (folder / "workload.pickle").write_bytes(pickle.dumps(content))
        ours = _contend(OURS, folder, repeats, 0)
        for library in peers_of(workload.estimator):
            if not importlib.util.find_spec(MODULES[library].partition(".")[0]):
                continue
            # A peer well behind another cannot matter, unless it sets the objective.
            best = min((each["fit"] for each in peers.values()), default=math.inf)
            is_needed = workload.estimator.startswith("Linear") and library == "scikit-learn"
            patience = 3600 if is_needed else min(max(1.3 * best, 3), 3600)
            if result := _contend(library, folder, repeats, patience):
                peers[library] = result
    assert ours
    return ours, peers


def accuracy(ours: Result, peers: dict[str, Result], fastest: str) -> tuple[str, bool]:
    if "gap" in ours:
        is_as_good = ours["score"] >= peers[fastest]["score"] - LARGEST_SCORE_LOSS
        return f"gap {ours['gap']:.5f}", ours["gap"] <= LARGEST_GAP and is_as_good
    excess = ours["objective"] / peers["scikit-learn"]["objective"]
    return f"objective {excess - 1:+.4%}", excess <= LARGEST_EXCESS


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, help="the folder of public data sets")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="workloads to run, or 'startup'")
    parser.add_argument("--repeats", type=int, default=3, help="runs of which the best counts")
    options = parser.parse_args()
    workloads = PUBLIC if options.data else GENERATED
    names = options.only or [*workloads, "startup"]
    if unknown := set(names) - {*workloads, "startup"}:
        parser.error(
            f"no workload is named {', '.join(unknown)}; choose from {', '.join(workloads)}"
        )

    headings = "Fit, s | Fastest peer, s | Ratio | Predict, s | Ratio | Score | Peer's | Accuracy"
    print(f"| Workload | {headings} |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|---|")
    svc_ratios, all_count = [], True
    for name in (name for name in names if name != "startup"):
        workload = workloads[name]
        ours, peers = race(workload, options.data, options.repeats)
        fastest = min(peers, key=lambda library: peers[library]["fit"])
        ratio = peers[fastest]["fit"] / ours["fit"]
        predict_ratio = min(each["predict"] for each in peers.values()) / ours["predict"]
        note, counts = accuracy(ours, peers, fastest)
        all_count &= counts
        if workload.estimator == "SVC" and not workload.parameters.get("probability"):
            svc_ratios.append(ratio)
        cells = [
            *(
                name,
                f"{ours['fit']:.3g}",
                f"{fastest} {peers[fastest]['fit']:.3g}",
                f"{ratio:.1f}x",
            ),
            *(f"{ours['predict']:.3g}", f"{predict_ratio:.1f}x"),
            *(f"{ours['score']:.4f}", f"{peers[fastest]['score']:.4f}"),
            note if counts else f"{note}: DOES NOT COUNT",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    if svc_ratios:
        print(f"\nSVC fits, geometric mean: {statistics.geometric_mean(svc_ratios):.1f}x")
    if "startup" in names:
        report_startup()
    return 0 if all_count else 1


if __name__ == "__main__":
    sys.exit(main())
