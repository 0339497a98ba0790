"""Rows that repeat. Replicates are evidence; copies, as a join or a paste makes them, are not.

These functions take a `training_sample`, in which equal rows are neighbors.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from polyfunc.data.training import row_hashes
from polyfunc.fitting.sample import Sample

_CHANCE = 1e-12  # ties in coarse data are far likelier than on a grid
_FEW_REPEATS = 4


def without_copies(sample: Sample) -> tuple[Sample, np.ndarray | None]:
    """Each row once, and how often it stood; or the sample and None if chance made its ties."""
    firsts = _firsts(sample)
    if firsts is None or _chance_of_ties(sample.take(firsts), len(sample)) > _CHANCE:
        return sample, None
    counts, merged = np.diff(firsts, append=len(sample)), _merged(sample, firsts)
    return replace(merged, weights=merged.weights / np.sqrt(counts)), counts


def pooled(sample: Sample, weights: np.ndarray | None = None) -> Sample:
    """Equal rows as one with their total weight, unless the table is a few discrete cases.

    The sample holds the roots of its rows' `weights`. Give these where the last bit matters.
    """
    firsts = _firsts(sample)
    if firsts is None or len(sample) > _FEW_REPEATS * len(firsts):
        return sample
    return _merged(sample, firsts, weights)


def _firsts(sample: Sample) -> np.ndarray | None:
    """Where each run of equal rows begins. None without ties, or if equal inputs ever disagree."""
    if not (sample.target[1:] == sample.target[:-1]).any():
        return None
    inputs = row_hashes(np.asarray(sample.columns))
    is_new = (inputs[1:] != inputs[:-1]) | (sample.target[1:] != sample.target[:-1])
    firsts = np.flatnonzero(np.r_[True, is_new])
    return firsts if len(np.unique(inputs)) == len(firsts) < len(sample) else None


def _merged(sample: Sample, firsts: np.ndarray, weights: np.ndarray | None = None) -> Sample:
    totals = np.add.reduceat(sample.weights**2 if weights is None else weights, firsts)
    return replace(sample.take(firsts), weights=np.sqrt(totals))


def _chance_of_ties(distinct: Sample, rows: int) -> float:
    """That rows thrown on a grid as fine as the table's least gaps would tie so often."""
    log_cells = 0.0
    for values in (*np.asarray(distinct.columns), distinct.target):
        if len(gaps := np.diff(np.unique(values))):
            log_cells += math.log1p(gaps.sum() / gaps.min())
    per_cell = rows * math.exp(-log_cells)
    expected = rows * (1 + special.expm1(-per_cell) / per_cell) if per_cell else 0.0
    return float(special.pdtrc(rows - len(distinct) - 1, max(expected, 0.0)))
