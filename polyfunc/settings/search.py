"""The numbers by which formulas are searched for. Work is in units of about a nanosecond."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Off:
    """The parts of the search that an ablation has switched off, by name."""

    moves: frozenset[str] = frozenset()  # moves and starts, as derivations name them
    plans: frozenset[str] = frozenset()  # kinds of local search, as the planner names them


@dataclass(frozen=True)
class Rows:
    """The size of the sample for each task."""

    exploring: int = 256  # a law's form shows on few rows, and fits to them are quick
    shapes: int = 400  # the standard shapes have one column and few constants
    part_shapes: int = 160  # inside a formula, where they are tried again and again
    refining: int = 1024  # small terms show only on many rows; doubled while the fit is loose
    ranking: int = 4096  # the faintest term that can be found must show on these
    sent: int = 32768  # to an independent search, which draws its own samples from them
    grid: int = 1024  # to scale the bank's constants by


@dataclass(frozen=True)
class Plans:
    """The bank, in programs, and the work that each kind of local search gets."""

    glance_bank: int = 300  # most laws are short, so the first search is a small one
    glance_work: float = 2e8
    bank: int = 2000  # doubled in each round of fresh searches
    largest_bank: int = 16000  # screening a larger one leaves no work for fitting
    reduced_bank: int = 1000  # fewer columns have fewer small programs
    work: float = 4.5e8  # of a search in the first round
    growth: float = 1.25  # in each round, since the laws still unfound are the deep ones
    growing_rounds: int = 9  # after these, another sample helps more than a longer search
    fresh_work: float = 1.7  # times `work`: it must first pay for its starts
    refining_work: float = 1.5  # times `work`: its fits have more rows
    links_per_round: int = 3  # the links take turns, so that no round is spent on them alone
    wave_work: float = 2e8  # to finish a formula whose wave the scans have found
    decades: float = 10.0  # the deviation of a target's logarithm, beyond which few rows count
    prices: tuple[float, ...] = (0.1, 0.0, 0.3)  # of cost, at which guides are chosen in turn
    link_work: float = 3e8  # a law is short inside the right link
    shape_work: float = 1e8  # all the standard shapes, once
    least_work: float = 1e8  # less would hardly build the bank
    narrow: int = 16  # columns; above this, fresh searches take only the likeliest
    wide: int = 40  # and above this, all searches do
    relative_floor: float = 0.3  # of the median, so that values near zero do not take all weight
    merging: float = 0.1  # the share of a time limit kept for merging independent searches


@dataclass(frozen=True)
class Patience:
    """How long a search goes on without a better formula."""

    work: float = 2e8  # for each of the best formula's doubtful parts
    exact_work: float = 2e7  # the same for an exact formula, which can only get shorter
    exact_constants: int = 5  # with more, that grows as the square of their number
    unexplained: float = 30.0  # lengthens it by the share unexplained, which may hide a term
    pattern: float = 4.0  # standard errors by which neighbors' residuals agree, if not by chance
    fewest_rows: float = 3e8  # the most on the shortest tables: a glance, and then the shapes
    per_squared_row: float = 2.2e6  # adds to that, since a few rows cannot support a subtle formula
    lawless_work: float = 1e9  # the most where no law is in sight, since a model is then the answer
    plain_size: int = 14  # nodes; an exact formula this short has no shorter form


@dataclass(frozen=True)
class Work:
    """What the Python around the kernels is counted as. Each follows its measured time."""

    local_search: float = 3e6
    bank_program: float = 15_000
    ranked_cell: float = 150  # when the columns of a wide table are ranked
    pursued_term: float = 25_000
    scan: float = 200_000  # of the constants of a user's primitive
    scanned_value: float = 30
    robust_regression: float = 2e6
    spectrum: float = 100_000  # of one monomial, besides its transforms
    pooling_step: float = 7e5  # of a fit with constants for each level
    pooled_cell: float = 10  # and for each node, and each pair of constants, on each row


@dataclass(frozen=True)
class Columns:
    """How the likeliest columns of a wide table are picked."""

    cells: int = 1_000_000  # ranking more would take longer than the search that it serves
    paired: int = 1024  # the cost of trying products grows as the square of this
    jitter: float = 0.1  # so that near misses get their turn


@dataclass(frozen=True)
class Bank:
    """Which programs the score test chooses among. Each cap keeps one kind from crowding out."""

    narrow: int = 12  # columns; a wider table gets fewer factors for each
    pairs: int = 36  # differences of columns as factors: all those of nine columns
    compared: int = 1000  # pairs of columns; no bank has room for more
    basics: int = 100  # the monomials, and the waves, that every pursuit considers
    few: int = 2  # columns, which leave room for functions of their powers as factors
    powers: int = 4  # the simplest, whose sums and differences are arguments too
    wave_factors: int = 20  # monomials that multiply those waves
    degree: int = 8  # of a monomial; the quota cuts in first unless there are few columns
    levels: int = 40  # of a category, the commonest first
    widest_angle: float = 60.0  # radians; a wider argument is not an angle as it stands
    edge: float = (
        0.02  # of a program's median: rows that end so near its zero may end because of it
    )
    edges: int = 8
    loop_cells: int = 20_000  # elements in all its loops, for each 1,000 programs: loops are slow
    loop_bounds: int = 8  # columns that may end a while loop
    recurring: int = 12  # columns that get recurrences
    rates: tuple[float, ...] = (0.01, 0.03, 0.08, 0.2, 0.4, 0.7)  # memories of 1 to 100 rows


@dataclass(frozen=True)
class Roots:
    """Which program a local search transforms next."""

    # A cheap one (None), or the best at this share of the usual price. Cheap ones come first,
    # since close fits are mostly imitations of a short law.
    turns: tuple[float | None, ...] = (None, None, 1.0, None, None, 0.3)
    opening_starts: int = 3  # batches before the first root, so that there is a choice of roots
    starts_per_turn: int = 3  # the later batches alternate with roots, since either may find it
    same_loss: float = 4e-4  # logarithms this close are one function written in two ways
    short: int = 12  # nodes; up to here a whole front is ranked, since users read it
    delay_per_cost: float = 0.3  # nats for each nat of cost, so that short programs go first
    delay_if_vague: float = 6.0  # nats for explaining nothing, since its children are guesses


@dataclass(frozen=True)
class Moves:
    """How many children of each kind a root gets. The score test has ranked them already."""

    terms: int = 8  # each lead makes one child
    factors: int = 5  # each makes a child for every scheme
    shapes: int = 2  # each makes dozens
    shifts: int = 4
    cases: int = 2
    straight: float = 2e-3  # of its variation; a function that departs less from a series is one
    small_root: int = 24  # nodes; up to here, every column is also tried with a constant shift


@dataclass(frozen=True)
class Children:
    """How children are fitted and simplified."""

    steps: int = 24  # a child starts near its root's optimum, so a brief fit tells
    tolerance: float = 2e-3  # enough to rank them
    tries: int = 2  # a structure gets a second chance, from other starting values
    parameters: int = 26  # with more, a fit is slow and is an imitation anyway
    scans: int = 2  # the best few with thresholds have them placed, which takes a sort
    bold_rows: int = 12  # the evidence at which to simplify while errors are not yet noise
    passes: int = 3  # of specializing: a pin can open the way to further ones
    pass_steps: int = 25


@dataclass(frozen=True)
class Starts:
    """The sparse regressions, and the scans of a user's primitive, that need no root."""

    terms: int = 6  # moves add any further ones
    basics: int = 160  # small terms that the beam may use although the screen passed them over
    beam: int = 128  # wide, since terms that cancel look useless one at a time
    in_range: float = 0.7  # the share of rows that a link must reach; noise pushes others out
    scans: int = 24  # calls in a batch, the simplest first
    later_batches: int = 2
    scan_points: int = 192  # a narrow basin lies between the bank's few points
    zooms: tuple[float, ...] = (0.2, 0.06, 0.02, 0.006)  # widths of boxes around the best point
    zoom_points: int = 32
    scan_factors: int = 40  # monomials that may multiply a call
    kept: int = 8  # calls of a batch that are fitted
    pursued: int = 2  # and that begin a sparse regression, which costs much more
    elaborations: int = 48  # calls on a part that a root has found useful
    negative: float = 0.15  # the share of trial constants below zero, which is the rarer sign


@dataclass(frozen=True)
class Remainders:
    """New starts on what the plain terms of a formula leave."""

    rows: int = 600  # undoing a root takes a coefficient for each pair of terms
    fewest_rows: int = 50  # on fewer, chance would rival whatever so wide a search finds
    left: float = 0.15  # of a typical deviation; plain terms that leave less get an early turn
    as_whole: float = 1.2  # and so do those that leave hardly more than the whole formula
    exponent_error: float = 0.03  # an exponent this near a simple one was bent by what is missing
    outer_terms: int = 5  # that are set aside before a ratio, since each count takes a pursuit
    inner_terms: int = 12  # more than usual, since a root or a pole walls off later additions
    same_sign: float = 0.9  # the correlation of two signs that agree but for the errors of a fit
    unit_error: float = 0.2  # a coefficient this near 1 is taken for it, beside a logarithm
    held_terms: int = 3  # beside which faint ones are sought; the later ones may be a series
    faint_price: float = 0.1  # of a nat of their cost, in the logarithm of the loss
    rounds: int = 4  # in which the screen adds terms beside and under a root


@dataclass(frozen=True)
class Waves:
    """The scans of residuals for waves."""

    monomials: int = 48  # whose frequencies are scanned: the quadratic ones of seven columns
    summed: int = 36  # and that go into sums, whose number grows as the cube of this
    rows: int = 200  # on which sums are tried; a wave that is half the residuals stands out on them
    bins: int = 2048  # along a monomial, which shows up to half as many turns
    shares: tuple[float, ...] = (0.92, 0.1)  # of the rows: all but the tails, and where it is small
    surprise: float = 3.0  # nats beyond chance, so that noise seldom costs a fit
    kept: int = 4  # of the clearest, which are fitted
    left: float = 0.7  # of the loss; a wave that leaves more is only a ripple on an imitation


@dataclass(frozen=True)
class Reductions:
    """How a problem with fewer columns is chosen."""

    tries: int = 3  # random tolerances, since how far the slopes can be trusted is unknown
    sure: float = 3.0  # times the loss: a disagreement that the fit's own errors explain
    widest_tolerance: float = 0.01  # of the spread; beyond it the slopes are plainly against
    delay_per_unknown: float = 0.3  # visits, so that smaller problems go first
    patches: int = 4  # constants, with which an inner sum may only imitate a shorter one
    far: float = 20.0  # spans from zero; beyond it, a rate's amplitude has an absurd exponent
    margin: float = 0.03  # of the rows on each side of a boundary, which may be on the wrong one
    prices: tuple[float, ...] = (0.3, 0.08, 0.02)  # of cost, at which two regimes' best are joined
    bases: int = 40  # random choices of the columns that carry the dimensions
    jitter: float = 1.5  # nats by which later dimensionless groups may be longer than the first


@dataclass(frozen=True)
class Levels:
    """How constants are given a value for each level of a category."""

    first_ratio: float = 100.0  # a new prior's variance over a level's own: wide, to let them part
    fitted_alone: int = 8  # levels; the others start from whichever of these suits them
    effort_alone: float = 0.1  # of a given formula's, for each of them: it needs only a start
    rows_alone: int = 12  # a level with fewer shows no shape of its own
    beam: tuple[int, ...] = (16, 12, 6, 3, 2)  # formulas fitted as each further constant is freed
    beam_rows: int = 300  # on more it narrows, since score tests are surer and fits are slower
    children: int = 2  # of one formula in the beam, so that other forms keep their places
    roots: int = 8  # from the front, beside the standard shapes
    steps: int = 12  # of a fit in the beam: enough to rank them
    tolerance: float = 1e-4
    reported: int = 8  # more would only be rivals too unlikely to show
    cost: float = 0.5  # nats: where there are groups, most constants differ between them
    cost_of_new: float = 2.0  # more for one that the form lacked: a level, a scale or a shift
    cost_of_property: float = 2.0  # for each constant of a formula in a property of the levels
    work: float = 8e8  # the most for a beam, which seldom needs half of it
    shape_work: float = 1.2e9  # with the standard shapes, which may go one level at a time
    unshared: float = 0.1  # they do if so much is unexplained: the levels may share no curve
    longest_form: int = 24  # nodes; the longest standard shape, on a baseline, has about as many
    cost_of_tiers: float = 3.0  # nats, since levels that are exactly alike are the exception
    partitions: int = 4  # the coarsest that the fit allows are priced, since finer ones cost more
    fewest: int = 4  # conditions tell fewer levels apart as briefly, unless each is a curve
    least_gain: float = 10.0  # nats by the score test, or the time is better spent on the form
    categories: int = 3  # the most that are tried in a round, by how much they seem to explain


@dataclass(frozen=True)
class Probes:
    """The points at which the constraints on a formula's values are checked."""

    count: int = 2048
    glance: int = 128  # enough to reject most children, which are many
    lines: int = 32  # along a column, since slopes do not show a jump
    points_on_a_line: int = 64
    zooms: int = 6  # on the lowest points, to find a dip between probes
    suspects: int = 8
    neighbors: int = 32
    bends: tuple[float, ...] = (1e-3, 1 / 64)  # of a range: steps that show a bend, and a jump
    decades: int = 15  # of the data's span, to the horizon: further out, modest powers overflow
    level_decades: int = 3  # the last of those, over which a formula must have reached its limit
    level: float = 1e-3  # of the target's range, which admits an approach as slow as x**-0.3


@dataclass(frozen=True)
class Templates:
    """The search for the parts of a template."""

    work: float = 3.5e8  # for each part in the first sweep: the standard shapes, and a glance
    restart: int = 3  # every third sweep starts afresh, since two wrong parts can suit each other
    start_effort: float = 0.1  # a straight line or a product of powers has few valleys
    terms: int = 14  # of a flexible part: a quartic in two arguments, or a quadratic in four
    degree: int = 7  # beyond this, a polynomial in one argument follows the noise at its ends
    rows_per_term: int = 6  # on a short table, more terms would leave no signal for the others
    steps: int = 40  # of a joint fit, in which parts trade off along curved valleys
    tolerance: float = 1e-5
    pooling_tolerance: float = 1e-7  # tighter, since spreads converge only linearly
    rivals: int = 4  # a part's best few are tried in the whole, beside its front
    reported: int = 6  # wholes from a sweep: each is refitted many times, to simplify and rank it
    work_per_node: float = 2e4  # to fill the skeleton, and to read a fit back into the parts


@dataclass(frozen=True)
class Shapes:
    """The fits of the standard shapes."""

    first_steps: int = 4  # from every start
    finalists: int = 4  # of those, that are fitted to the end
    last_steps: int = 60
    fewest_values: int = 3  # of a column: any shape passes through two
    most_cycles: int = 60
    beam: tuple[int, ...] = (12, 3, 2, 1)  # the sums that are kept as each further shape is added
    most_sums: int = 8
    rows_per_constant: int = 3  # of a sum
    benefit_of_doubt: float = 4.0  # nats, since the next shape may complete what this one began
    largest_part: float = 10.0  # of the target: larger parts of a sum only cancel each other
    dense: int = 60  # rows, between neighbors of which a missing curve hardly changes
    farthest: float = 100.0  # times its furthest start; beyond, a constant makes a simpler shape
    least_exponent: float = 0.05
    steepest: float = 120.0  # a rate times the span
    parts: int = 2  # of a root, that shapes may replace
    per_part: int = 5
