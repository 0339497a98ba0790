"""The numbers by which systems of differential equations are fitted, sought and chosen."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Paths:
    """How a path is fitted. Costs are in nats."""

    resolution: float = 1e-7  # of a state's spread. Finer errors are a solver's, and earn no term
    vague: float = 1e3  # how much less sure a state is where it is not measured
    slacks: tuple[float, ...] = (0.0, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 30.0, 1e3)  # over the error
    floors: tuple[float, ...] = (math.inf, 1.0, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-5)  # of the state
    slack: float = 8.0  # for each equation that its path does not quite obey
    growth: float = 2.0  # for each state whose errors grow with its value
    pressure: float = 25.0  # of likelihood, given up for less slack, which hides a missing term
    fewest_effective: int = 16  # smooth residuals still count as so many rows
    step_error: float = 0.03  # of the noise, that one step of the mesh may err by
    most_pieces: int = 8  # into which the mesh cuts an interval, on average
    fewest_steps: int = 32  # of a mesh, however few the rows
    rows: int = 400  # that a search sees. The finalists are fitted to all
    evaluations: int = 16  # of a candidate's fit, which starts on its parent's path
    tolerance: float = 0.05  # what a fit may leave to gain
    most_constants: int = 400  # with those for each run. The work grows with their square


@dataclass(frozen=True)
class Terms:
    """The prior over the terms of equations, in nats."""

    term: float = 2.0  # for any term
    empty: float = 2.9  # for an equation with none: just less than an idle term would cost
    constant: float = 1.0  # a source or a sink that depends on nothing
    factor: float = 0.6  # for each column in a product, besides its choice among the columns
    choice: float = 0.7  # the share of that choice that it pays: most columns act somewhere
    power: float = 0.7  # for each time that a column is repeated in a product
    odd_power: float = 3.0  # for a negative or fractional exponent
    function: float = 0.5  # for a factor that is no power of a column, besides its own nodes
    bare_angle: float = 4.0  # an angle is periodic, so it seldom multiplies its own wave
    inner: float = 1.0  # for each constant inside one
    shared: float = 2.3  # all that a term costs in a second equation
    draining: float = 2.0  # for a term that would take an amount below zero
    time: float = 15.0  # any smooth path is some function of time, so that explains little
    by_run: float = 4.0  # for a coefficient with a value for each run
    flow: float = 0.0  # that what one state loses, another gains
    equal: float = 2.0  # that two other related coefficients have one size
    unit: float = 2.0  # that a coefficient is exactly 1 or -1
    pole: float = 4.0  # for dividing by a difference, which some state will make zero
    library: int = 700  # the most terms that are screened
    multipliers: int = 15  # the simplest products, by which a curve that was found is multiplied
    curved_columns: int = 8  # the first columns, which are the states, have response curves


@dataclass(frozen=True)
class Systems:
    """How systems are sought. Margins are in nats."""

    # The slack and the least temper of each climb in turn. Much slack suits fast and chaotic
    # paths, and little shows the weak terms of slow ones.
    openings: tuple[tuple[float, float], ...] = (
        (1.0, 0.5), (0.1, 1.0), (3.0, 1.0), (0.01, 0.3), (3.0, 0.0),
    )  # fmt: skip
    turns_to_bet: int = 4  # climbs, of which one begins at the closest fit if there is doubt
    handicap: float = 3.0  # the mean of what a later climb adds to each term, to go another way
    restarts: int = 4  # in a row that bring nothing better, and as many for each equation in doubt
    patience: int = 3  # for each equation, roots in a row that bring the champion nothing better
    most_terms: int = 9  # of one equation
    new_terms: int = 5  # that it may gain at once
    beam: int = 24
    children: int = 6  # neighbours of one equation that are fitted
    families: int = 8  # of curves, whose best equations a wide look fits
    tries: int = 3  # for a system with constants inside curves, whose fit depends on their start
    digits: float = 3.0  # what a coefficient is expected to cost, before it is fitted
    margin: float = 10.0  # behind the best, within which a system is worth fitting or growing
    kept: int = 12  # of the best, when the noise changes and all must be fitted again
    finalists: int = 10
    final_rows: int = 40_000  # times the finalists: a long table leaves less doubt
    white: float = 0.7  # the temper above which residuals are noise
    plain_cost: float = 22.0  # an exact equation that costs more may imitate a shorter one
    precise: float = 1e-3  # of a state's spread. With less noise, its slopes can be regressed
    turns_to_slopes: int = 3  # climbs, after which they are
    on_slopes: float = 0.5  # the share of the budget that is left, which that may take
