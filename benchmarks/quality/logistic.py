"""Logistic regression, for the scorer's fitted parts."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

FOLDS = 5


def fit_softmax(inputs: np.ndarray, allowed: np.ndarray, penalty: float) -> np.ndarray:
    """Return one column of weights for each label. `allowed` marks, for each row, the labels that it may have."""
    shape = (inputs.shape[1], allowed.shape[1])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(shape)
        chances = softmax(inputs @ weights, axis=1)
        right = (chances * allowed).sum(axis=1, keepdims=True)
        gradient = inputs.T @ (chances - chances * allowed / right) + penalty * weights
        return -np.log(right).sum() + penalty * (flat @ flat) / 2, gradient.ravel()

    return minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", tol=1e-5).x.reshape(shape)


def fit_binary(
    inputs: np.ndarray, labels: np.ndarray, shares: np.ndarray, start: np.ndarray, penalty: float
) -> np.ndarray:
    """`shares` weighs the rows. Each weight is pulled to its `start`, and keeps that one's sign."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, moved = inputs @ weights, weights - start
        misfit = shares @ (np.logaddexp(0, logits) - labels * logits)
        return misfit + penalty * (moved @ moved) / 2, inputs.T @ (shares * (expit(logits) - labels)) + penalty * moved

    bounds = [(0 if value > 0 else None, 0 if value < 0 else None) for value in start]
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x


def folds_of(groups: np.ndarray) -> list[np.ndarray]:
    """A mask of the rows held out in each fold. A group's rows stay together."""
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS
    return [folds == fold for fold in range(FOLDS)]
