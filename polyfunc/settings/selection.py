"""The numbers by which a formula is chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Noise:
    """The prior over likelihoods. Costs are in nats."""

    unusual: float = 4.0  # for each way that noise is not even and Gaussian: odds of about 50 to 1
    nuisance: float = 1.5  # for a constant of the noise besides its size
    decade: float = 2.5  # off that of uneven errors, for each decade past one that the target spans
    wrong_sigma: float = 25.0  # so that a formula which sigma rejects loses to one that fits
    fewest_rows_for_tails: int = 15  # fewer cannot tell an outlier from a wrong formula
    clear_law: float = 0.1  # the most that it leaves unexplained
    pattern: float = 6.0  # the evidence at which discounted rows are signal
    gain_of_a_refit: float = 3.0  # the most that a runner-up makes up when it is fitted


@dataclass(frozen=True)
class Prior:
    """The prior over formulas. Costs are in nats."""

    unnamed: float = 4.0  # so that all forms that are no standard shape add up to about as much
    guess: float = 1.0  # the user's guesses together are likelier than any one shape
    common_function: float = 1.0  # off the cost of exp and log, the commonest functions
    indefinite: float = 3.0  # for counts or amounts, a form that is not positive by construction
    plain_effects: float = 1.0  # for each constant, under the prior that knows only the variance
    schwarz: float = 0.2  # the share of BIC in the cost of constants
    special_case: float = 1.0  # for each constant of a standard shape that has a simple value
    rows_for_special_cases: int = 100  # on fewer, most constants could have one by chance
    power_of_sum: float = 2.0  # it bends a fitted sum as a function would
    range_beyond: float = 2.0  # for a curve that, past the rows, leaves their range by e - 1 widths
    undefined_beyond: float = 6.0  # the most that it pays for that
    sign_beyond: float = 2.0  # a quantity that is never negative in the rows seldom becomes so
    large_exponent: float = 1.0  # for each unit past 2: x**17/y**16 is two constants in disguise
    piece_of_wave: float = 4.0  # a wave that never turns back can stand for any gentle curve
    dimension: float = 3.0  # a constant's dimension is one of about 20 that are likely
    exact_units: float = 1.5  # with measured data, a coefficient of exactly 1 is rare


@dataclass(frozen=True)
class Policy:
    """What a formula is charged for being hard to read or unsafe to use. It is not evidence."""

    short: int = 30  # nodes that are quickly read
    longest_law: int = 80  # nodes, unless the user sets a limit
    close_fit: float = 1e-3  # a formula that leaves less unexplained may be as long as it likes
    loss_per_node: float = 8e-3  # the share of the loss that each further node must remove
    spread_per_node: float = 3.5e-4  # or of the target's variance, if that is less
    danger: float = 2.0  # an unsafe formula must divide the loss of the safe ones by this


@dataclass(frozen=True)
class Reference:
    """How formulas are held against the smooth surface. Favors and doubts are in nats."""

    fewest_rows: int = 12
    most_terms: int = 120  # of a wider table, the surface takes the likeliest columns
    rows_per_term: int = 2  # with fewer, the surface passes through the noise
    widest_weights: float = 8.0  # the surface has one scale of noise
    importance: float = 0.1  # for each column, whose weight in the joint part is fitted too
    favor_to_laws: float = 11.0  # the surface pays nothing for its form, and a formula in full
    favor_to_rough_laws: float = 3.0  # where much is unexplained, weak effects are likelier
    favor_to_the_mean: float = 3.0  # odds of 20 to 1 against there being any relation
    most_doubt: float = 40.0  # for straying. Past this lead, it is the surface that strays
    against_effects: float = 2.0  # the log-odds against there being any more beyond a law
    most_overlooked: float = 0.004  # of the variance, that ridge regression may find beyond a law
    trust_in_rows: float = 0.4  # the share of their residuals that is kept: the surface errs too
    mixed_rows: float = 3.0  # how many of as many new rows again mix the cells of several
    rows_just_beyond: float = 1.0  # ... lie just beyond one end of a column
    rows_far_beyond: float = 3e-4  # ... have a value that is far off, as if mistyped
    leeway_of_laws: float = 30.0  # on the far ones, in widths of the target: enough for a square
    usual_straying: float = 1.5  # how much further from the surface a formula is off the rows
    far_worse: float = 1.5  # a surface that predicts so much worse than a formula is no test of it


@dataclass(frozen=True)
class MadeUp:
    """The rows on which a formula shows how it behaves away from the table's."""

    between: int = 512
    nearby: int = 1280
    mixed: int = 512
    far: int = 12  # for each column
    far_widths: float = 5.0  # of its range
    acquaintances: int = 30  # random rows, of which the nearest is a row's neighbour
    share_swapped: float = 0.3  # of a mixed row's cells
    extremes: int = 3  # rows at each end of a column
    fewest_values: int = 10  # a column with fewer is a code or a design, which has no outliers


@dataclass(frozen=True)
class Rivals:
    """How the doubt about the form is kept."""

    temperature: float = 3.0  # above 1, to stand for the rivals that a search never meets
    as_good: float = 4.0  # nats of log-likelihood, by which a rival may trail and still fit
    least_probability: float = 5e-3  # after tempering
    most: int = 24
    runners_up: int = 16  # that a local search reports besides its fronts
    close: float = 8.0  # nats; no runner-up is further behind
    near_miss: float = 10.0  # nats, within which the archive keeps a formula that lost
    simpler: int = 3  # of a local search's front, that are ranked besides its best
    rows: int = 200  # few rows leave more formulas in the running, and are quickly measured
