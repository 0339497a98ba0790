"""Which few columns of a wide table deserve a search of their own."""

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column, Program, columns_of
from polyfunc.language.types import Type
from polyfunc.selection.smoother import ranks_of, standardized
from polyfunc.settings import settings


def relevant_columns(
    columns: list[Column], sample: Sample, guide: Program, count: int, rng: np.random.Generator
) -> list[Column]:
    """The guide's columns, and then those most tied to what it leaves unexplained.

    A column may be tied by itself, by its square, or only in a product with another, which shows
    in no column alone. Ranks stand in for values, so that scales and outliers do not matter.
    """
    sample = sample.draw(settings.columns.cells // len(columns), rng)
    errors = _ranks(sample.residuals(evaluate(guide, sample.columns))[None])[0]
    values = np.array(sample.columns[[column.index for column in columns]])
    for row, column in zip(values, columns, strict=True):
        if column.type is Type.CATEGORY:  # its levels, in the order of their errors
            codes = row.astype(int)
            row[:] = (np.bincount(codes, errors) / np.bincount(codes).clip(1))[codes]
    ranks, sizes = _ranks(values), _standardized(np.abs(errors)[None])[0]
    alone = np.abs([ranks @ errors, _standardized(ranks**2) @ errors, ranks @ sizes]).max(axis=0)

    paired = np.argsort(-alone, kind="stable")[: settings.columns.paired]
    products = np.abs((ranks[paired] * errors) @ ranks[paired].T)
    # There are many more pairs than columns, so the best of them is larger by chance.
    chance = np.sqrt(2 * len(errors)) * np.sqrt(np.log([len(columns), len(paired) ** 2]))
    scores = alone / chance[0]
    scores[paired] = np.maximum(scores[paired], products.max(axis=1) / chance[1])
    scores += rng.normal(0, settings.columns.jitter, len(scores))

    used = [column for column in columns_of(guide) if type(column) is Column]
    others = [columns[index] for index in np.argsort(-scores) if columns[index] not in used]
    chosen = used + others[: max(count - len(used), count // 2)]
    return sorted(chosen, key=lambda column: column.index)


def _ranks(values: np.ndarray) -> np.ndarray:
    return _standardized(np.array([ranks_of(row, len(row)) for row in values], np.float32))


def _standardized(values: np.ndarray) -> np.ndarray:
    """A constant row becomes zeros."""
    return np.nan_to_num(standardized(values, values.shape[1]))
