"""Fitting a sigmoid that turns scores into probabilities."""

import numpy as np
from scipy.special import expit


def fit_sigmoids(
    scores: list[np.ndarray], signs: list[np.ndarray], weights: list[np.ndarray]
) -> np.ndarray:
    """Damped Newton steps on Platt's likelihood, whose targets are pulled in from 0 and 1 by
    half a row of each class (Jeffreys' prior; Platt's whole row leaves small sets too unsure).
    All machines step together.
    """
    sizes = [len(each) for each in scores]
    starts = np.cumsum([0, *sizes[:-1]])
    score, weight, is_positive = (
        np.concatenate(scores),
        np.concatenate(weights),
        np.concatenate(signs) > 0,
    )

    def total(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts)

    positives, negatives = total(weight * is_positive), total(weight * ~is_positive)
    high, low = (positives + 0.5) / (positives + 1), 0.5 / (negatives + 1)
    target = np.where(is_positive, high.repeat(sizes), low.repeat(sizes))

    def evaluate(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logit = parameters[0].repeat(sizes) * score + parameters[1].repeat(sizes)
        losses = np.log1p(np.exp(-np.abs(logit))) + np.maximum(logit, 0) - target * logit
        return total(weight * losses), logit

    parameters = np.array([np.full(len(sizes), 2.0), np.zeros(len(sizes))])  # a typical result
    loss, logit = evaluate(parameters)
    for _ in range(100):
        chance = expit(logit)
        residual, curvature = weight * (target - chance), weight * chance * (1 - chance)
        pull = np.array([total(residual * score), total(residual)])
        ridge = 1e-12 * (positives + negatives)
        a, b = total(curvature * score * score) + ridge, total(curvature * score)
        c = total(curvature) + ridge
        step = np.array([c * pull[0] - b * pull[1], a * pull[1] - b * pull[0]]) / (a * c - b * b)
        is_open = (step * pull).sum(axis=0) > 1e-8 * (positives + negatives)
        if not is_open.any():
            break
        step *= is_open
        for _ in range(40):
            new_loss, logit = evaluate(parameters + step)
            if (new_loss <= loss).all():
                break
            step[:, new_loss > loss] /= 2
        parameters, loss = parameters + step, new_loss
    return parameters
