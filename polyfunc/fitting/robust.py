"""Linear regression that a few extreme rows cannot dominate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.fitting.sample import Sample
from polyfunc.language.canonical import add, multiply
from polyfunc.language.program import Parameter, Program

_REWEIGHTINGS = 12
_TINY = 1e-300


class Regression(NamedTuple):
    terms: Sequence[Program]
    coefficients: np.ndarray
    residuals: np.ndarray

    @property
    def program(self) -> Program:
        return combination(self.terms, self.coefficients)


def combination(terms: Sequence[Program], coefficients: np.ndarray) -> Program:
    pairs = zip(coefficients.tolist(), terms, strict=True)
    return add(*[multiply(Parameter(coefficient), term) for coefficient, term in pairs])


def damped(values: np.ndarray) -> np.ndarray:
    """Cauchy's weights: near 1 for a typical value, and in inverse proportion to a large one."""
    return 1 / np.hypot(1, values / (np.median(np.abs(values)) + _TINY))


def leverage_weights(design: np.ndarray) -> np.ndarray:
    """Mallows's weights, under which no row of these columns is larger than the typical one."""
    sizes = np.abs(design) / (np.quantile(np.abs(design), 0.75, axis=1, keepdims=True) + _TINY)
    lengths = np.linalg.norm(np.nan_to_num(sizes, posinf=0.0), axis=0) + _TINY
    return np.minimum(1, np.median(lengths) / lengths)


def least_squares(design: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The coefficients of the design's rows. They are NaN if it overflows."""
    weighted = design * weights
    lengths = np.linalg.norm(weighted, axis=1) + _TINY
    if not np.isfinite(lengths.sum() + target @ weights):
        return np.full(len(design), np.nan)
    return linalg.lstsq(weighted.T / lengths, target * weights, lapack_driver="gelsy")[0] / lengths


def robust_regression(terms: Sequence[Program], sample: Sample) -> Regression:
    design = evaluate_all(terms, sample.columns)
    coefficients, residuals = np.zeros(len(terms)), sample.target
    for _ in range(_REWEIGHTINGS if terms else 0):
        coefficients = least_squares(design, sample.target, sample.weights * damped(residuals))
        residuals = sample.target - coefficients @ design
    return Regression(terms, coefficients, residuals)
