"""The spam filter beside bogofilter, both as whole processes with their defaults.

python benchmarks/spam_filter.py --data FOLDER                  mistakes on each split
python benchmarks/spam_filter.py --data FOLDER --speed          learning and scoring
python benchmarks/spam_filter.py --data FOLDER --corrections    one change in a store of 50,000
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from spam_corpora import Labelled, Split, large_mailbox, splits

LARGE = 50_400  # Some are the same message twice, which leaves over 50,000.


def _run(*command: object, given: bytes = b"") -> tuple[str, float]:
    """What it printed, and its seconds."""
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), input=given, capture_output=True)
    if done.returncode not in (0, 1, 2):  # the verdicts
        raise RuntimeError(done.stderr.decode())
    return done.stdout.decode(errors="replace"), time.perf_counter() - started


def _write(messages: list[Labelled], folder: Path) -> Path:
    """As two Maildirs, so that each file is one message."""
    for label in "spam", "ham":
        for box in "cur", "new":
            (folder / label / box).mkdir(parents=True)
    for number, (message, is_spam) in enumerate(messages):
        (folder / ("spam" if is_spam else "ham") / "cur" / f"{number:06}").write_bytes(message)
    return folder


class Ours:
    name = "widemargin"

    def __init__(self, store: Path) -> None:
        self.command = sys.executable, "-m", "widemargin", "spam", "--db", store

    def learn(self, folder: Path) -> float:
        return _run(*self.command, "learn", "--spam", folder / "spam", "--ham", folder / "ham")[1]

    def classify(self, folder: Path) -> tuple[list[tuple[str, float, bool]], float]:
        """Each file's path, score and whether it is blocked; and the seconds."""
        printed, seconds = _run(*self.command, "classify", "--json", folder)
        results = map(json.loads, printed.splitlines())
        return [(r["source"], r["score"], r["verdict"] == "spam") for r in results], seconds

    def filter(self, mail: bytes) -> float:
        return _run(*self.command, "filter", given=mail)[1]


class Bogofilter:
    name = "bogofilter"

    def __init__(self, store: Path) -> None:
        store.mkdir()
        self.command = "bogofilter", "-C", "-d", store

    def learn(self, folder: Path) -> float:
        flags = {"spam": "-s", "ham": "-n"}
        return sum(_run(*self.command, flags[each], "-B", folder / each)[1] for each in flags)

    def classify(self, folder: Path) -> tuple[list[tuple[str, float, bool]], float]:
        printed, seconds = _run(*self.command, "-TT", "-B", folder / "spam", folder / "ham")
        rows = [line.rsplit(maxsplit=1) for line in printed.splitlines()]
        return [(path, float(score), float(score) >= 0.99) for path, score in rows], seconds

    def filter(self, mail: bytes) -> float:
        return _run(*self.command, "-p", "-e", given=mail)[1]


CONTENDERS = [Ours, Bogofilter] if shutil.which("bogofilter") else [Ours]


def report_mistakes(name: str, split: Split, work: Path) -> None:
    train, test = _write(split.train, work / "train"), _write(split.test, work / "test")
    cells = [name, f"{len(split.train):,}", f"{sum(not is_spam for _, is_spam in split.test):,}"]
    for kind in CONTENDERS:
        contender = kind(work / kind.name)
        contender.learn(train)
        paths, scores, is_blocked = map(np.array, zip(*contender.classify(test)[0], strict=True))
        is_spam = np.array([Path(path).parts[-3] == "spam" for path in paths])
        assert len(paths) >= sum(bool(message.strip()) for message, _ in split.test)
        cells += [
            f"{100 * (1 - roc_auc_score(is_spam, scores)):.3f}",
            f"{is_blocked[is_spam].mean():.1%}",
            f"{is_blocked[~is_spam].sum()}",
        ]
    print(f"| {' | '.join(cells)} |", flush=True)


def report_speed(split: Split, work: Path) -> None:
    train, test = _write(split.train, work / "train"), _write(split.test, work / "test")
    Ours(work / "compiling").learn(_write(split.train[::100], work / "few"))
    for kind in CONTENDERS:
        contender = kind(work / kind.name)
        learning, rate = contender.learn(train), len(split.test) / contender.classify(test)[1]
        singles = [contender.filter(mail) for mail, _ in split.test[::40]]
        print(
            f"{kind.name}: {len(split.train):,} mails learned in {learning:.1f} s; "
            f"{len(split.test):,} scored at {rate:,.0f} a second; one filtered in "
            f"{statistics.median(singles):.3f} s (the slowest of {len(singles)}: "
            f"{max(singles):.3f} s)"
        )


def report_corrections(messages: list[Labelled], work: Path) -> None:
    ours = Ours(work / "store")
    print(
        f"{len(messages):,} messages learned in {ours.learn(_write(messages, work / 'all')):.0f} s"
    )
    print(_run(*ours.command, "stats")[0])
    seconds = [
        _run(*ours.command, "learn", "--ham" if is_spam else "--spam", "-", given=message)[1]
        for message, is_spam in messages[:: len(messages) // 10]
    ]
    print(f"One correction: {statistics.median(seconds):.2f} s (the slowest: {max(seconds):.2f} s)")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--only", nargs="+", metavar="SPLIT")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--corrections", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if options.corrections:
            report_corrections(large_mailbox(options.data, LARGE), Path(work))
        elif options.speed:
            report_speed(splits(options.data)["SpamAssassin"], Path(work))
        else:
            columns = [f"{kind.name}: 100 x (1 - AUC) | Caught | Blocked" for kind in CONTENDERS]
            print(f"| Split | Learned | Ham tested | {' | '.join(columns)} |")
            for name, split in splits(options.data).items():
                if name in (options.only or [name]):
                    report_mistakes(name, split, Path(work, name))


if __name__ == "__main__":
    main()
