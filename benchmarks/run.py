"""Time widemargin beside its peers, and check that its solutions are as accurate.

python benchmarks/run.py                  generated data
python benchmarks/run.py --data FOLDER    the public data sets; see docs/speed.md
"""

import argparse
import math
import pickle
import statistics
import sys
import tempfile
from pathlib import Path

import limits
from contenders import OURS, peers_of
from kernel_workloads import KERNEL
from linear_workloads import LINEAR
from startup import report_startup
from timing import Result, contend
from workloads import FULL, PUBLIC, Workload

LARGEST_GAP = 1.1e-3
LARGEST_SCORE_LOSS = 0.003
LARGEST_EXCESS = 1.001  # of a linear objective over scikit-learn's
LEAST_PATIENCE = 3  # seconds for a peer, once another has finished
MOST_PATIENCE, LARGEST_RATIO = (
    25,
    20,
)  # It is stopped once it is past both, in seconds and our fits.

HEADINGS = [
    *("Workload", "Fit, s", "Fastest peer, s", "Ratio", "Predict, s", "Ratio", "One row"),
    *("Score", "Peer's", "Accuracy", "Entries", "ns each", "Floor"),
]


def race(workload: Workload, data: Path, repeats: int) -> tuple[Result, dict[str, Result]]:
    with tempfile.TemporaryDirectory() as folder:
        path, peers = Path(folder, "data.pickle"), {}
        path.write_bytes(pickle.dumps(workload.load(data)))
        ours = contend(OURS, workload, path, repeats, None)
        assert ours
        ours["patience"] = max(MOST_PATIENCE, LARGEST_RATIO * ours["fit"])
        for library in peers_of(workload):
            # A peer well behind another cannot matter, unless it sets the objective.
            best = min((each["fit"] for each in peers.values()), default=math.inf)
            is_needed = workload.estimator.startswith("Linear") and library == "scikit-learn"
            patience = None if is_needed else min(max(1.3 * best, LEAST_PATIENCE), ours["patience"])
            if result := contend(library, workload, path, repeats, patience):
                peers[library] = result
    return ours, peers


def accuracy(ours: Result, peers: dict[str, Result], peer_score: float) -> tuple[str, bool]:
    if "gap" in ours:
        is_as_good = ours["score"] >= peer_score - LARGEST_SCORE_LOSS
        return f"gap {ours['gap']:.5f}", ours["gap"] <= LARGEST_GAP and is_as_good
    excess = ours["objective"] / peers["scikit-learn"]["objective"]
    return f"objective {excess - 1:+.4%}", excess <= LARGEST_EXCESS


def _work(ours: Result) -> list[str]:
    """Kernel values computed over those needed, the fit's time for each, and a bare product's."""
    if not ours.get("entries"):
        return [""] * 3
    floor = 2e9 * ours["depth"] / limits.product_rate()
    each = 1e9 * ours["fit"] / ours["entries"]
    return [f"{ours['entries'] / ours['needed']:.2f}", f"{each:.3g}", f"{floor:.2g}"]


def fit_ratio(ours: Result, peers: dict[str, Result]) -> float:
    """If every peer was stopped, the least that it can be."""
    return min((each["fit"] for each in peers.values()), default=ours["patience"]) / ours["fit"]


def cells(ours: Result, peers: dict[str, Result], is_alone: bool) -> tuple[list[str], bool]:
    """A line of the table after its name, and whether the fit was accurate enough to count."""

    def ratio(measure: str) -> str:
        seconds = [each[measure] for each in peers.values() if measure in each]
        return f"{min(seconds) / ours[measure]:.1f}x" if seconds else ""

    fastest = min(peers, key=lambda library: peers[library]["fit"], default=None)
    note, counts = accuracy(ours, peers, peers[fastest]["score"] if fastest else -math.inf)
    rival = f"none in {ours['patience']:.0f}", f">{fit_ratio(ours, peers):.0f}x"
    if fastest:
        rival = f"{fastest} {peers[fastest]['fit']:.3g}", ratio("fit")
    return [
        f"{ours['fit']:.3g}",
        *(("", "") if is_alone else rival),
        *(f"{ours['predict']:.3g}", ratio("predict"), ratio("row")),
        *(f"{ours['score']:.4f}", f"{peers[fastest]['score']:.4f}" if fastest else ""),
        note if counts else f"{note}: DOES NOT COUNT",
        *_work(ours),
    ], counts


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, help="the folder of public data sets")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="workloads to run, or 'startup'")
    parser.add_argument("--repeats", type=int, default=3, help="runs of which the best counts")
    options = parser.parse_args()
    usual = PUBLIC if options.data else KERNEL | LINEAR
    workloads = usual | FULL if options.data else usual
    names = options.only or [*usual, "startup"]
    if unknown := set(names) - {*workloads, "startup"}:
        parser.error(
            f"no workload is named {', '.join(unknown)}; choose from {', '.join(workloads)}"
        )

    print(f"Product rate: {limits.product_rate() / 1e9:.0f} GFLOP/s\n")
    print(f"| {' | '.join(HEADINGS)} |\n|---|{'--:|' * (len(HEADINGS) - 1)}")
    ratios, notes, all_count = [], [], True
    for name in (name for name in names if name != "startup"):
        workload = workloads[name]
        ours, peers = race(workload, options.data, options.repeats)
        line, counts = cells(ours, peers, workload.is_alone)
        all_count &= counts
        print(f"| {' | '.join([name, *line])} |", flush=True)
        if name in FULL:
            notes.append(f"{name}: at most {ours['memory'] / 1e9:.1f} GB in the process")
        elif "gap" in ours:
            ratios.append(fit_ratio(ours, peers))
    if ratios:
        notes.append(f"Kernel fits, geometric mean: {statistics.geometric_mean(ratios):.1f}x")
    print("", *notes, sep="\n")
    if "startup" in names:
        report_startup()
    return 0 if all_count else 1


if __name__ == "__main__":
    sys.exit(main())
