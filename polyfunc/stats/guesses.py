"""Random values for a formula's constants, each of a size at which it has an effect.

A constant's own size says nothing: that depends on its units, and on the numbers written beside
it. What is drawn is the size of its *term*, the product of powers in which it is a factor.
"""

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import (
    Column,
    Parameter,
    Path,
    Power,
    Product,
    Program,
    Sum,
    columns_of,
    with_leaves,
)
from polyfunc.language.types import Type
from polyfunc.stats.constants import Constants

_NEGATIVE = 0.15  # people write formulas so that their constants come out positive


def term_of(program: Program, path: Path) -> tuple[Path, list[Program]]:
    """The term in which a node is a factor, and the exponents to which it is raised there."""
    exponents = []
    while path:
        parent = program.at(path[:-1])
        if isinstance(parent, Power) and path[-1] == 0:
            exponents.append(parent.exponent)
        elif not isinstance(parent, Product):
            break
        path = path[:-1]
    return path, exponents


def occurrences(constants: Constants) -> list[tuple[Path, int]]:
    """The path of each parameter, with its place among the distinct ones."""
    paths = [path for path, node in constants.program.walk() if isinstance(node, Parameter)]
    return list(zip(paths, constants.slots.tolist(), strict=True))


def guesses(
    constants: Constants,
    rows: Sample,
    values: np.ndarray,
    drawn: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """A guess for each row of `drawn`: random where that is true, and elsewhere `values`."""
    program = constants.program
    signs = np.where(rng.random(drawn.shape) < _NEGATIVE, -1.0, 1.0)
    near_one = signs * np.exp(rng.normal(size=drawn.shape))
    trials = _Trials(constants, rows, np.where(drawn, near_one, values), rng)

    def turn(occurrence: tuple[Path, int]) -> tuple[int, bool]:
        """A term's size depends on the terms inside it, and an intercept's on the slopes."""
        term, _ = term_of(program, occurrence[0])
        return -len(term), not columns_of(program.at(term))

    seen = np.zeros(len(constants), dtype=int)
    for path, place in sorted(occurrences(constants), key=turn):
        # A repeated constant is sized by any one of its terms, with equal chances.
        seen[place] += 1
        chosen = drawn[:, place] & (rng.integers(seen[place], size=len(drawn)) == 0)
        sized = trials.values[place] * trials.factor(path)
        trials.assign(place, sized, chosen & _is_size(sized))
    return trials.values.T.copy()


class _Trials:
    """Many guesses at once, each with two random rows on which its terms are measured."""

    def __init__(
        self, constants: Constants, rows: Sample, values: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._rng, self._count, self._width = rng, len(values), len(rows.columns)
        picked = rng.integers(len(rows), size=2 * self._count)
        self._target = rows.target[picked[: self._count]]
        # With the constants as further columns, one evaluation serves all the guesses.
        self._table = np.vstack([rows.columns[:, picked], np.tile(values.T, 2)])
        columns = (Column(self._width + place, "") for place in constants.slots.tolist())
        self._program = with_leaves(
            constants.program, lambda leaf: next(columns) if isinstance(leaf, Parameter) else leaf
        )

    @property
    def values(self) -> np.ndarray:
        """A row for each constant."""
        return self._table[self._width :, : self._count]

    def assign(self, place: int, values: np.ndarray, where: np.ndarray) -> None:
        self._table[self._width + place] = np.tile(np.where(where, values, self.values[place]), 2)

    def factor(self, path: Path) -> np.ndarray:
        """What to multiply a node by, for its term to have a random size that matters."""
        term, exponents = term_of(self._program, path)
        power = np.prod([self._measure(exponent)[0] for exponent in exponents], axis=0)
        here, distance = self._measure(self._program.at(term))
        ratios = np.array(self._sizes(term, here, distance)) / np.abs(here)
        kinds = (self._rng.random(ratios.shape) * _is_size(ratios)).argmax(axis=0)
        ratio = np.choose(kinds, ratios)
        return np.sign(ratio) * np.abs(ratio) ** (1 / power)

    def _sizes(self, term: Path, here: np.ndarray, distance: np.ndarray) -> list[np.ndarray]:
        """The sizes that a term may well have, if it is now `here` and varies by `distance`."""
        near = np.exp(self._rng.normal(size=self._count))
        if not term:
            return [near * np.abs(self._target)]
        # A function bends where its argument is near 1, or as that moves by 1 or by many turns.
        wide = 10 ** self._rng.uniform(-1.5, 2.5, self._count)
        sizes = [near, wide * np.abs(here) / distance]
        parent = self._program.at(term[:-1])
        if isinstance(parent, Sum):
            sizes.append(np.abs(self._measure(parent)[0] * self.factor(term[:-1])))
        if isinstance(parent, Sum) or parent.type is Type.BOOLEAN:
            others = parent.args[: term[-1]] + parent.args[term[-1] + 1 :]
            rest, spread = self._measure(others[0] if len(others) == 1 else Sum(others))
            beside = rest + spread * self._rng.normal(size=self._count)
            sizes += [rest * near, rest, beside, spread / wide]
        return sizes

    def _measure(self, node: Program) -> tuple[np.ndarray, np.ndarray]:
        """Its value on each guess's first row, and how far from that it is on the second."""
        here, there = evaluate(node, self._table).reshape(2, -1)
        return here, np.abs(here - there)


def _is_size(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) & (values != 0)
