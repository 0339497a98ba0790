"""Starting values for a given formula: many guesses on the data's scales, and a race among them."""

import math
from collections.abc import Iterator
from itertools import compress

import numpy as np

from polyfunc.fitting.fitter import EXACT_LOSS, Fit, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.program import Parameter, Product, Program, Sum
from polyfunc.stats.constants import Constants
from polyfunc.stats.guesses import guesses
from polyfunc.stats.waves import angles_of, phases_of, retunings

VALUE_ROUNDING = 1e-15  # the share of a constant that its last few bits make up

_ROWS = 512
_GUESSES = 400  # in each round, at an effort of 1
_ROUNDS = 5
_HEATS = ((4, 1 / 4), (15, 1 / 5), (100, 1 / 5))  # steps to take, and the share that goes on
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
) -> np.ndarray:
    """Values near the best fit, from guesses at the `unknown` ones, if any guess is defined.

    After the first round, half of the guesses keep a part of the best fit so far, perhaps with
    a frequency retuned: that is how several peaks or waves are found one at a time.
    """
    # At zero the linear ones hide the other slopes, so the first step solves for them alone.
    solved_for = unknown & linear_places(constants)
    unguessed = np.where(solved_for, 0.0, constants.values)
    if np.array_equal(solved_for, unknown):
        return unguessed
    rng, count = np.random.default_rng(0), math.ceil(_GUESSES * effort)
    rows = sample.take(rng.permutation(len(sample))[:_ROWS])
    values, drawn = constants.values, np.tile(unknown, (count, 1))
    leaders: list[Fit] = []
    for _ in range(_ROUNDS):
        if leaders:
            best = constants.distinct(_best(leaders, rows).values)
            kept = np.array([best, *retunings(constants, best, sample)])
            values = np.where(unknown, rng.choice(kept, count), constants.values)
            drawn = unknown & (rng.random(drawn.shape) < rng.uniform(0.1, 0.6, (count, 1)))
            drawn[::2] = unknown
        starts = guesses(constants, rows, values, drawn, rng)
        starts[:, solved_for] = 0.0
        leaders += _race([constants.at(start) for start in starts], rows)
    if len(rows) < len(sample):
        leaders = _fitted([fit.program for fit in leaders], sample, steps=3)
    return constants.distinct(_best(leaders, rows).values) if leaders else unguessed


def _race(programs: list[Program], rows: Sample) -> list[Fit]:
    """Fit them all a little, then ever fewer of them further."""
    for steps, share in _HEATS:
        # Many guesses fall into one easy minimum, and must not crowd out the others.
        fits = _plainest_first(_fitted(programs, rows, steps), rows)[::-1]
        plainest = {round(math.log(fit.loss + EXACT_LOSS), 3): fit for fit in fits}
        leaders = [plainest[loss] for loss in sorted(plainest)[: math.ceil(share * len(programs))]]
        programs = [fit.program for fit in leaders]
    return leaders


def _fitted(programs: list[Program], rows: Sample, steps: int) -> list[Fit]:
    """The fits that are defined, each at the worst loss that rounding could give it.

    Otherwise an alias so high that its angles are mostly rounding could win by chance.
    """
    fits = (
        fit._replace(loss=_with_rounding(fit)) for fit in Fitter().fit(programs, rows, steps, 1e-9)
    )
    return [fit for fit in fits if fit.loss < math.inf]


def _with_rounding(fit: Fit) -> float:
    return np.square(math.sqrt(fit.loss) + VALUE_ROUNDING * sum(fit.influences))


def _best(fits: list[Fit], rows: Sample) -> Fit:
    bound = _with_rounding(min(fits, key=lambda fit: fit.loss)) * (1 + _SAME_LOSS) + EXACT_LOSS
    return _plainest_first([fit for fit in fits if fit.loss <= bound], rows)[0]


def _plainest_first(fits: list[Fit], rows: Sample) -> list[Fit]:
    """Orders equal fits: a frequency before its aliases, then positive and small constants."""
    if not fits:
        return fits
    constants = Constants(fits[0].start)
    angles = list(angles_of(constants.program))
    signed = ~np.isin(constants.slots, list(phases_of(constants)))

    def oddness(fit: Fit) -> tuple[float, ...]:
        turns = [angle.turns(fit.program, rows.columns) for angle in angles]
        return (
            np.round(4 * sum(np.ptp(each) for each in turns)),  # rounded, so that equals tie
            sum(value < 0 for value in compress(fit.values, signed)),
            sum(np.abs(each).min() for each in turns),
            sum(abs(value) for value in fit.values),
        )

    return sorted(fits, key=oddness)
