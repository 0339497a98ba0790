"""The numbers by which the terms of an additive model are chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prices:
    """What a term must gain, in nats. The best of many candidates gains much by luck."""

    longest: int = 15  # nodes that make sense at a glance
    most_columns: int = 3
    straight: float = 0.5  # a column as it is: half of Akaike's price, since it is also shrunk
    crowding: float = 0.3  # times the log-odds against a column's being needed
    leniency: float = 0.2  # times those two in a regression, where dense beats sparse on few rows
    curve: float = 0.7  # more for a logarithm, a square or a reciprocal
    knot: float = 1.5  # more for each fitted place: of a kink, a step or a floor
    step: float = 1.0  # more again for a step, whose place can chase single rows
    product: float = 0.5  # for each further factor
    choice: float = 0.6  # times the logarithm of the number of columns, for each nonlinear factor
    grouping: float = 0.7  # times the logarithm of the ways to part a category's levels so
    found: float = 0.6  # times the prior cost of a term from the search for laws
    wave: float = 4.0  # a piece of one can stand for any bump, and misleads its reader
    feedback: float = 24.0  # to bend in the target's own past, which will outgrow the rows' range
    contest: float = 2.0  # a cascade is easier to read
    link: float = 2.0  # for effects that multiply, which err further on a new row
    of_structure: float = 0.4  # times the price of a form, where little of a target is left
    of_noise: float = 1.3  # more, times the share that is left, since that is then mostly noise
    few_rows: float = 100.0  # on so many, real noise is so far from Gaussian that luck doubles
    relation: float = 1.5  # for there being any terms, besides the choice of the first
    of_classes: float = 1.4  # the same for classes, times the share that is left, up to 1
    of_sure_classes: float = 0.8  # the least of that
    close: float = 0.025  # of the variance; a short formula that leaves less may beat a long model
    tail: float = 1.5  # for following a long tail with no cap
    # What a node must remove to be worth reading: a share of the loss, within limits that are
    # shares of the constant's loss.
    node: float = 1.2e-3
    cheapest_node: float = 8e-5  # of a term that is not straight
    dearest_node: float = 5.5e-4
    rule_node: float = 3e-4  # the loss of classes is mostly chance


@dataclass(frozen=True)
class Growth:
    """How terms are looked for."""

    rows: int = 8000  # to choose terms on
    fitted_cells: int = 20_000_000  # rows times terms, to fit the chosen ones on
    rounds: int = 14
    least_gain: float = 0.5  # nats a score; a round that gains less is the last
    largest: int = 900  # nodes in one score: 300 straight terms
    places: int = 48  # quantiles at which a knot may lie
    coarse: int = 6  # every so many of them are tried afresh; the rest are reached by moving
    bent_cells: int = 400_000  # rows times the columns that may bend in a round
    parents: int = 40  # terms and columns that are tried as a factor of a product
    partners: int = 24  # columns that supply the other factor
    products: int = 60  # that go on to an exact test
    formulas: int = 6  # of the search for laws, and as many short ones, whose terms are tried
    searching: float = 0.4  # the most of a classifier's budget that goes to the search for laws
    searched: int = 3  # classes that share it
    worth_searching: float = 8.0  # nats; a smaller loss could not pay for any term that it finds
    cascaded: int = 8  # more classes than this seldom lie in a row, and get only a contest
    shortlist: int = 120  # candidates among which a round chooses
    levels: int = 40  # of a category, the commonest first, that are tried alone
    groupings: int = 8  # of a category's levels, that are tried in a round
    long_tail: float = 0.5  # how far the last 1% of a column reaches, in widths of the rest
    cap: float = 0.05  # how far into such a tail a term goes on rising, in the same widths
    skew: float = 0.3  # of a target, above which its effects may multiply
    below_zero: float = 1.2  # times its loss, for a model of an amount that falls below zero
    curse: float = 1.5  # times its price: the nats of a term's gain that are taken for luck
    least_ridge: float = 0.003  # on standardized terms. It keeps separable classes finite
    shrinkage: float = 2.0  # times the ridge that classes ask for: picked terms part them too well
    held_out: int = 800  # rows that are enough to measure an error
    many_constants: int = 150  # with more, a rule gets one fold and a sparser front
    folds: int = 5
    markup: float = 2.0  # by which prices rise from each model of the front to the next smaller
    rounding: float = 0.05  # nats that the printed digits may lose
    highest_power: float = 3.0  # in a found term
    turns: float = 1.5  # the fewest of a wave in one
    leeway: float = 3.0  # for a found term on unlikely rows, in widths of its own range
