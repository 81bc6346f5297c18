"""Generated problems for LinearSVC and LinearSVR, over shapes, losses and costs."""

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.preprocessing import scale
from workloads import TEST_ROWS, Split, Workload, clouds, hills, machine, split, words


def rule(rows: int, features: int, noise: float, positives: float, _: Path) -> Split:
    """Correlated features, with the share `positives` beyond a plane that `noise` blurs."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows + TEST_ROWS // 2, features))
    X += random.normal(size=(len(X), 3)) @ random.normal(size=(3, features)) / 2
    score = scale(X @ random.normal(size=features)) + noise * random.normal(size=len(X))
    return split(X, (score > np.quantile(score, 1 - positives)).astype(int), rows)


def topics(rows: int, features: int, per_row: int, classes: int | None, folder: Path) -> Split:
    """The rows of `words`, each in the class whose noisy linear rule scores highest. With no
    classes, one rule's score is the target."""
    X, _, X_test, _ = words(rows, features, per_row, folder)
    random = np.random.default_rng(1)
    rules = random.normal(size=(features, classes or 1))

    def label(X):
        scores = scale(X @ rules) + 0.3 * random.normal(size=(X.shape[0], rules.shape[1]))
        return scores.argmax(axis=1) if classes else scores[:, 0]

    return X, label(X), X_test, label(X_test)


classifier, regressor = partial(machine, "LinearSVC"), partial(machine, "LinearSVR")

LINEAR: dict[str, Workload] = {
    "linear-tiny": classifier(partial(clouds, 100, 2, 2, 0.05)),
    "linear-long": classifier(partial(clouds, 500_000, 10, 2, 0.2), C=0.01),
    "linear-separable": classifier(partial(rule, 20_000, 30, 0.0, 0.5), C=10_000),
    "linear-rare": classifier(partial(rule, 100_000, 40, 0.3, 0.01), loss="hinge"),
    "linear-wide": classifier(partial(rule, 2_000, 3_000, 0.3, 0.5)),
    "linear-100-classes": classifier(partial(clouds, 5_000, 50, 100, 0.01), C=0.1),
    "linear-text": classifier(partial(words, 50_000, 100_000, 60)),
    "linear-text-hinge": classifier(partial(topics, 10_000, 30_000, 80, 8), loss="hinge"),
    "linear-text-l1": classifier(partial(words, 20_000, 50_000, 60), penalty="l1"),
    "linear-joint": classifier(partial(clouds, 5_000, 30, 6, 0.02), multi_class="crammer_singer"),
    "linear-regression": regressor(partial(hills, 20_000, 20)),
    "linear-text-regression": regressor(
        partial(topics, 20_000, 20_000, 50, None), loss="squared_epsilon_insensitive", epsilon=0.1
    ),
}
