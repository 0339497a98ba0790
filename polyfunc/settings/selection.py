"""The numbers by which a formula is chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Noise:
    """The prior over likelihoods. Costs are in nats."""

    unusual: float = 4.0  # for each way that noise is not even and Gaussian: odds of about 50 to 1
    nuisance: float = 1.5  # for a constant of the noise besides its size
    wrong_sigma: float = 25.0  # so that a formula which sigma rejects loses to one that fits
    fewest_rows_for_tails: int = 15  # fewer cannot tell an outlier from a wrong formula
    clear_law: float = 0.1  # the most that it leaves unexplained
    pattern: float = 6.0  # the evidence at which discounted rows are signal


@dataclass(frozen=True)
class Prior:
    """The prior over formulas. Costs are in nats."""

    any_relation: float = 1.0  # the odds against a formula, whatever its form
    node: float = 1.3  # multiplies the costs of nodes, so that the odds of all forms add up to 1
    constant: float = 1.0  # for a constant's sign and order of magnitude, besides its digits
    guess: float = 2.0  # the user's guesses together are as likely as the likeliest shape
    large_exponent: float = 1.0  # for each unit past 2: x**17/y**16 is two constants in disguise
    piece_of_wave: float = 4.0  # a wave that never turns back can stand for any gentle curve
    dimension: float = 3.0  # a constant's dimension is one of about 20 that are likely
    exact_units: float = 3.0  # with measured data, a coefficient of exactly 1 is rare


@dataclass(frozen=True)
class Policy:
    """What a formula is charged for being hard to read or unsafe to use. It is not evidence."""

    short: int = 30  # nodes that are quickly read
    close_fit: float = 1e-3  # a formula that leaves less unexplained may be as long as it likes
    loss_per_node: float = 8e-3  # the share of the loss that each further node must remove
    spread_per_node: float = 3.5e-4  # or of the target's variance, if that is less
    danger: float = 2.0  # an unsafe formula must divide the loss of the safe ones by this


@dataclass(frozen=True)
class Reference:
    """How formulas are held against the smooth surface."""


@dataclass(frozen=True)
class Rivals:
    """How the doubt about the form is kept."""

    temperature: float = 1.5  # above 1, to stand for the rivals that a search never meets
    least_probability: float = 1e-3
    most: int = 24
