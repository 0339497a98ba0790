"""The numbers by which the terms of an additive model are chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prices:
    """What a term must gain, in nats. The best of many candidates gains much by luck."""

    longest: int = 15  # nodes that make sense at a glance
    most_columns: int = 3
    straight: float = 1.0  # a column as it is. One nat is Akaike's price of a constant
    crowding: float = 0.5  # times the log-odds against a column's being needed
    curve: float = 0.7  # more for a logarithm, a square or a reciprocal
    knot: float = 1.5  # more for each fitted place: of a kink, a step or a floor
    step: float = 1.0  # more again for a step, whose place can chase single rows
    product: float = 0.5  # for each further factor
    choice: float = 0.6  # times the logarithm of the number of columns, for each nonlinear factor
    grouping: float = 0.7  # times the logarithm of the ways to part a category's levels so
    found: float = 0.6  # times the prior cost of a term from the search for laws
    tail: float = 1.5  # for following a long tail with no cap
    loss_per_node: float = 1.5e-3  # the share of the loss that a node must remove to be read
    spread_per_node: float = 3.5e-4  # or of the constant's loss, if that is less
    loss_per_rule_node: float = 3e-4  # the same for classes, whose loss is mostly chance
    spread_per_rule_node: float = 2e-4


@dataclass(frozen=True)
class Growth:
    """How terms are looked for."""

    rows: int = 8000  # to choose terms on
    fitted_cells: int = 20_000_000  # rows times terms, to fit the chosen ones on
    rounds: int = 14
    least_gain: float = 0.5  # nats; a round that gains less is the last
    most: int = 150  # terms in one score
    places: int = 48  # quantiles at which a knot may lie
    coarse: int = 6  # every so many of them are tried afresh; the rest are reached by moving
    bent_cells: int = 400_000  # rows times the columns that may bend in a round
    parents: int = 40  # terms and columns that are tried as a factor of a product
    partners: int = 24  # columns that supply the other factor
    products: int = 60  # that go on to an exact test
    shortlist: int = 120  # candidates among which a round chooses
    levels: int = 40  # of a category, the commonest first, that are tried alone
    groupings: int = 8  # of a category's levels, that are tried in a round
    long_tail: float = 0.5  # how far the last 1% of a column reaches, in widths of the rest
    skew: float = 0.3  # of a target, above which its effects may multiply
    least_ridge: float = 0.003  # on standardized terms. It keeps separable classes finite
    shrinkage: float = (
        1.0  # times the ridge that the evidence asks for: chosen terms look too large
    )
    held_out: int = 800  # rows that are enough to measure an error
    folds: int = 5
    front: int = 10  # smaller models that are kept besides the chosen one
