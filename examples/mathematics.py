"""Draws the pictures of docs/mathematics.md: python examples/mathematics.py [FOLDER]"""

import warnings
from pathlib import Path

import numpy as np
from drawing import draw_all
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

from widemargin import SVC, plots, read_data

MOONS = read_data(Path(__file__).with_name("moons.txt"))


def clouds(rows, spread):
    X, y = make_blobs(rows, centers=[[-2, -1], [2, 1]], cluster_std=spread, random_state=5)
    return X, 2 * y - 1


def show(ax, model, X, y, title, has_legend=False):
    plots.plot_boundary(model, X, y, ax=ax)
    ax.set(title=title, xlabel="", ylabel="", xticks=[], yticks=[])
    ax.get_legend().set_visible(has_legend)


def margin(ax):
    X, y = clouds(40, 0.7)
    model = SVC(kernel="linear", C=1e6).fit(X, y)
    show(ax, model, X, y, f"The widest margin: {model.margin_[0]:.2f}", has_legend=True)
    ax.set_aspect("equal")
    w, w0 = model.coef_[0], model.intercept_[0]
    low, high = ((score - w0) * w / (w @ w) for score in (-1, 1))
    ax.annotate("", high, low, arrowprops={"arrowstyle": "<->", "shrinkA": 0, "shrinkB": 0})
    ax.annotate(r"$2\,/\,\|w\|$", high, (1, 6), textcoords="offset points")


def soft_margin(left, right):
    X, y = clouds(60, 1.4)
    for ax, C in (left, 0.02), (right, 10):
        model = SVC(kernel="linear", C=C).fit(X, y)
        show(ax, model, X, y, f"C = {C}: {len(model.support_)} support vectors")
        ax.set_aspect("equal")
        w = model.coef_[0]
        slacks = np.maximum(0, 1 - y * model.decision_function(X))
        ends = X + np.outer(y * slacks, w) / (w @ w)  # on each row's own margin
        ax.plot(*np.stack([X, ends]).transpose(2, 0, 1), color="tab:red", linewidth=1)


def lifting(left, right):
    x = np.linspace(-3, 3, 19)
    y = np.where(abs(x - 0.5) < 1.4, 1, -1)
    lifted = np.column_stack([x, x**2])
    model = SVC(kernel="linear", C=1e6).fit(lifted, y)
    show(right, model, lifted, y, "With x² as a second feature, a line does")
    right.set(xlabel="x", ylabel="x²")
    for label, marker in (-1, "o"), (1, "s"):
        left.scatter(x[y == label], 0 * x[y == label], 26, marker=marker)
    left.set(title="No threshold separates these", xlabel="x", xticks=[], yticks=[])


def gamma(left, middle, right):
    for ax, value in (left, 0.05), (middle, 2), (right, 80):
        model = SVC(C=10, gamma=value).fit(MOONS.X, MOONS.y)
        show(ax, model, MOONS.X, MOONS.y, rf"$\gamma$ = {value}")


def dual(left, right):
    X, y, C = MOONS.X, MOONS.y, 3
    model = SVC(C=C, gamma=2).fit(X, y)
    show(left, model, X, y, f"C = {C}")
    alpha = np.zeros(len(y))
    alpha[model.support_] = abs(model.dual_coef_[0])
    depth = y * model.decision_function(X)
    for name, colour, rows in [
        ("past the margin", "tab:grey", alpha == 0),
        ("on it", "tab:green", (alpha > 0) & (alpha < C)),
        ("inside it, or wrong", "tab:red", alpha == C),
    ]:
        right.scatter(depth[rows], alpha[rows], 18, color=colour, label=f"{rows.sum()} {name}")
    right.set(title="Each row's coefficient", xlabel="$y_i f(x_i)$", ylabel=r"$\alpha_i$")
    right.set_yticks([0, C], ["0", "C"])
    right.legend(loc="center left", borderaxespad=0.4, handletextpad=0)


def smo(left, middle, right):
    for ax, steps in (left, 2), (middle, 20), (right, -1):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = SVC(C=3, gamma=2, max_iter=steps).fit(MOONS.X, MOONS.y)
        show(ax, model, MOONS.X, MOONS.y, f"{model.n_iter_[0]} steps: gap {model.kkt_gap_:.2g}")


if __name__ == "__main__":
    draw_all([margin, soft_margin, lifting, gamma, dual, smo], "mathematics", (8, 3.2))
