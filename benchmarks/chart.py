"""Draws docs/speed.png from the first table of results in docs/speed.md."""

import re
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.patches import Patch

DOCS = Path(__file__).parents[1] / "docs"
HEADINGS = ["Workload", "Fit, s", "Fastest peer, s", "Ratio"]
COLOURS = ["#2a6fb0", "#e08a1e", "#3a9a5c", "#8a63b8", "#777777"]  # one for each peer
GREY = "#444444"
TICKS = [0.1, 0.3, 1, 3, 10, 30, 100, 300]


class Fit(NamedTuple):
    workload: str
    seconds: str
    peer: str
    peer_seconds: str
    ratio: float


def read_fits(page: str) -> list[Fit]:
    lines = [[cell.strip(" *`") for cell in line.split("|")[1:-1]] for line in page.splitlines()]
    top = next((at for at, cells in enumerate(lines) if set(HEADINGS) <= set(cells)), None)
    if top is None:
        raise ValueError(f"No table has the headings {HEADINGS}.")
    columns = [lines[top].index(heading) for heading in HEADINGS[:-1]]
    columns.append(lines[top].index("Ratio", columns[-1]))  # Predictions have one too.
    fits = []
    for cells in takewhile(bool, lines[top + 2 :]):
        workload, seconds, theirs, ratio = (cells[column] for column in columns)
        peer, _, peer_seconds = theirs.rpartition(" ")
        fits.append(Fit(workload, seconds, peer, peer_seconds, float(re.sub("[x,]", "", ratio))))
    return fits


def draw(fits: list[Fit]) -> Figure:
    """Narrow, so that the text is legible on a phone, and opaque, so that it is on a dark page."""
    fits = sorted(fits, key=lambda fit: fit.ratio)
    rows, ratios = range(len(fits)), [fit.ratio for fit in fits]
    peers = [fit.peer for fit in fits]
    by_count = sorted(dict.fromkeys(peers), key=peers.count, reverse=True)
    colours = dict(zip(by_count, COLOURS, strict=False))

    figure = Figure((4.8, 1.6 + 0.21 * len(fits)), facecolor="white", layout="constrained")
    figure.suptitle("Speed of fit, against the fastest peer", fontweight="bold")
    figure.get_layout_engine().set(w_pad=0.1, h_pad=0.08)
    ax = figure.subplots()
    ax.barh(rows, [ratio - 1 for ratio in ratios], 0.7, 1, color=[colours[each] for each in peers])
    for row, ratio in enumerate(ratios):
        place = {"textcoords": "offset points", "va": "center_baseline"}
        ax.annotate(f"{ratio:.1f}x", (max(ratio, 1), row), (3, 0), fontweight="bold", **place)
    ax.axvline(1, color="black", linewidth=1)
    ax.set_xscale("log")
    ax.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
    ax.set(xlim=(0.95 * min(1, *ratios), max(ratios) ** 1.45), ylim=(-0.6, len(fits) - 0.4))
    ax.set_yticks(rows, [fit.workload for fit in fits])
    ax.set_xlabel("Logarithmic scale; the colour names the peer", color=GREY)
    ax.minorticks_off()

    times = ax.secondary_yaxis("right")
    times.set_yticks(rows, [f"{fit.seconds} / {fit.peer_seconds}" for fit in fits], color=GREY)
    corner = {"xycoords": ("figure fraction", "axes fraction"), "ha": "right", "va": "bottom"}
    ax.annotate("Seconds, ours / peer's", (0.98, 1), color=GREY, **corner)
    for each in ax, times:
        each.spines[["left", "right", "top"]].set_visible(False)
        each.tick_params(axis="y", length=0)
    keys = [Patch(color=colour, label=peer) for peer, colour in colours.items()]
    spacing = {"handlelength": 0.8, "handletextpad": 0.3, "columnspacing": 0.9}
    figure.legend(handles=keys, loc="outside lower center", ncols=4, frameon=False, **spacing)
    return figure


def main(docs: Path) -> None:
    fits = read_fits((docs / "speed.md").read_text("utf-8"))
    # The figures go into the file too, by which a test knows that it is current.
    draw(fits).savefig(docs / "speed.png", dpi=160, metadata={"Description": repr(fits)})


if __name__ == "__main__":
    main(DOCS)
