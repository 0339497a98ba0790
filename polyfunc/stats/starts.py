"""Starting values for a given formula: many guesses on the data's scales, and a race among them."""

import math
from collections.abc import Iterator

import numpy as np

from polyfunc.fitting.fitter import EXACT_LOSS, Fit, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.program import Parameter, Product, Program, Sum, columns_of
from polyfunc.stats.constants import Constants

_ROWS = 512
_GUESSES = 400  # in each round, at an effort of 1
_ROUNDS = 5
_HEATS = ((4, 1 / 4), (15, 1 / 5), (100, 1 / 5))  # steps to take, and the share that goes on
_NEGATIVE = 0.15  # people write formulas so that their constants come out positive
_SAME_LOSS = 1e-5


def linear_places(constants: Constants) -> np.ndarray:
    """Marks parameters in which, taken together, the program is linear."""
    linear = {id(node) for node in _linear_parameters(constants.program)}
    return np.array([id(node) in linear for node in constants.nodes], dtype=bool)


def _linear_parameters(node: Program) -> Iterator[Parameter]:
    if isinstance(node, Parameter) and not node.tie:
        yield node
    elif isinstance(node, Sum) or is_call(node, standard.choose):
        for arg in node.args:
            yield from _linear_parameters(arg)
    elif isinstance(node, Product):
        yield from max((list(_linear_parameters(arg)) for arg in node.args), key=len)


def find_start(
    constants: Constants, sample: Sample, unknown: np.ndarray, effort: float
) -> np.ndarray | None:
    """Values near the best fit, from guesses at the `unknown` ones. None if none is defined.

    After the first round, half of the guesses keep a part of the best fit so far: that is how
    several peaks or waves are found one at a time.
    """
    rng = np.random.default_rng(0)
    rows = sample.take(rng.permutation(len(sample))[:_ROWS])
    count, linear = math.ceil(_GUESSES * effort), linear_places(constants)
    leaders: list[Fit] = []
    for _ in range(_ROUNDS):
        guesses = _guesses(constants, rows, count, rng)
        guesses[:, ~unknown] = constants.values[~unknown]
        if leaders:
            kept = rng.random(guesses.shape) > rng.uniform(0.1, 0.6, (count, 1))
            kept[::2] = False
            guesses = np.where(kept, constants.distinct(_best(leaders).values), guesses)
        # At zero they hide the other slopes, so the first step solves for them alone.
        guesses[:, linear & unknown] = 0.0
        leaders += _race([constants.at(guess) for guess in guesses], rows)
    if len(rows) < len(sample):
        leaders = Fitter().fit([fit.program for fit in leaders], sample, steps=3)
    leaders = [fit for fit in leaders if fit.loss < math.inf]
    return constants.distinct(_best(leaders).values) if leaders else None


def _guesses(
    constants: Constants, rows: Sample, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Each is near 1, or like a value or a distance in the data, or like the reciprocal of one."""
    shape = count, len(constants)
    inputs = [rows.columns[column.index] for column in columns_of(constants.program)]
    sources = np.array([*inputs, *inputs, rows.target])
    source = rng.integers(len(sources), size=shape)
    here, there = sources[source, rng.integers(len(rows), size=(2, *shape))]
    distance = np.abs(here - there)
    near = np.exp(rng.normal(size=shape))
    wide = 10 ** rng.uniform(-1.5, 2.5, shape)
    kinds = [near, near, here, here, distance / wide, wide / distance, near / here, near / here**2]
    guesses = np.choose(rng.integers(len(kinds), size=shape), kinds)
    guesses = np.where(np.isfinite(guesses) & (guesses != 0), guesses, near)
    return np.where(rng.random(shape) < _NEGATIVE, -guesses, guesses)


def _race(programs: list[Program], rows: Sample) -> list[Fit]:
    """Fit them all a little, then ever fewer of them further."""
    for steps, share in _HEATS:
        fits = [fit for fit in Fitter().fit(programs, rows, steps, 1e-9) if fit.loss < math.inf]
        # Many guesses fall into one easy minimum, and must not crowd out the others.
        fits.sort(key=_oddness, reverse=True)
        plainest = {round(math.log(fit.loss + EXACT_LOSS), 3): fit for fit in fits}
        leaders = [plainest[loss] for loss in sorted(plainest)[: math.ceil(share * len(programs))]]
        programs = [fit.program for fit in leaders]
    return leaders


def _best(fits: list[Fit]) -> Fit:
    bound = min(fit.loss for fit in fits) * (1 + _SAME_LOSS) + EXACT_LOSS
    return min((fit for fit in fits if fit.loss <= bound), key=_oddness)


def _oddness(fit: Fit) -> float:
    """Decides between equal fits: for a positive width, and a frequency rather than its alias."""
    return sum(math.log1p(abs(value)) + (value < 0) / 4 for value in fit.values)
