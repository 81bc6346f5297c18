"""Draws the pictures of docs/plots.md: python examples/gallery.py [FOLDER]"""

import numpy as np
from drawing import draw_all
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVC, SVCCV, SVR, LinearSVC, OneClassSVM, plots


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


def named(load):
    data = load(as_frame=True)
    return data.data, data.target_names[data.target]


def messages(count):
    """Made-up messages, in which some words lean towards spam and some away."""
    random = np.random.default_rng(0)
    words = ["free", "prize", "winner", "cash", "offer", "click", "urgent", "call", "now", "today"]
    words += ["please", "week", "thanks", "home", "later", "lunch", "notes", "meeting"]
    leaning = np.exp(np.linspace(1, -1, len(words)))
    labels = random.choice(["ham", "spam"], count)
    chances = {"spam": leaning / leaning.sum(), "ham": leaning[::-1] / leaning.sum()}
    return [" ".join(random.choice(words, 6, p=chances[label])) for label in labels], labels


def boundary(ax):
    X, y = datasets.make_moons(200, noise=0.2, random_state=0)
    plots.plot_boundary(SVC(C=10).fit(X, y), X, y, ax=ax)


def multiclass(ax):
    X, y = named(datasets.load_wine)
    X = X[["alcohol", "flavanoids"]]
    plots.plot_boundary(scaled(SVC(C=3)).fit(X, y), X, y, ax=ax)


def sliced(ax):
    X, y = named(datasets.load_iris)
    plots.plot_boundary(scaled(SVC(C=10)).fit(X, y), X, y, ax=ax)


def scores(ax):
    X, y = datasets.load_digits(return_X_y=True)
    y = np.where(y % 2, "odd", "even")
    plots.plot_boundary(SVC().fit(X, y), X, y, ax=ax)


def lanes(ax):
    X, y = datasets.load_digits(return_X_y=True)
    plots.plot_boundary(SVC(C=0.5).fit(X, y), X, y, ax=ax)


def tube(ax):
    random = np.random.default_rng(0)
    hours = random.uniform(0, 24, (90, 1))
    degrees = 15 - 6 * np.cos((hours[:, 0] - 3) * np.pi / 12) + random.normal(0, 0.8, 90)
    model = TransformedTargetRegressor(
        scaled(SVR(C=10, epsilon=0.25)), transformer=StandardScaler()
    )
    model.fit(hours, degrees)
    plots.plot_tube(model, hours, degrees, feature_names=["hour"], target_name="°C", ax=ax)


def novelty(ax):
    X, _ = datasets.make_blobs([150, 80], centers=[[0, 0], [6, 4]], random_state=0)
    plots.plot_novelty(OneClassSVM(nu=0.08, gamma=0.12).fit(X), X, ax=ax)


def numbers(ax):
    X, y = datasets.load_diabetes(return_X_y=True)
    predicted = cross_val_predict(scaled(SVR(C=50, gamma=0.03)), X, y)
    plots.plot_predictions(y, predicted, target_name="progression", ax=ax)


def classes(ax):
    texts, labels = messages(230)
    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(texts[30:], labels[30:])
    plots.plot_predictions(labels[:30], model.predict(texts[:30]), ax=ax)


def confusion(ax):
    X, y = datasets.load_digits(return_X_y=True)
    plots.plot_confusion(y, cross_val_predict(SVC(), X, y), ax=ax)


def roc(ax):
    X, y = named(datasets.load_wine)
    model, X = scaled(LinearSVC()), X[["alcohol", "malic_acid"]]
    plots.plot_roc(y, cross_val_predict(model, X, y, method="decision_function"), ax=ax)


def tuning(ax):
    X, y = named(datasets.load_breast_cancer)
    plots.plot_tuning(scaled(SVCCV()).fit(X, y), ax=ax)


def importance(ax):
    X, y = datasets.make_friedman1(2000, n_features=8, random_state=0)  # The last three are noise.
    X, new_X, y, new_y = train_test_split(X, y, random_state=0)
    plots.plot_importance(scaled(SVR(C=10)).fit(X, y), new_X, new_y, ax=ax)


def words(ax):
    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(*messages(1000))
    plots.plot_importance(model, top=14, ax=ax)


PICTURES = [boundary, multiclass, sliced, scores, lanes, tube, novelty, numbers, classes]
PICTURES += [confusion, roc, tuning, importance, words]


if __name__ == "__main__":
    draw_all(PICTURES, "gallery", (7, 4.8))
