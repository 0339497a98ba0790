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
    refining: int = 1024  # small terms show only on many rows; doubled while the fit is loose
    modelling: int = 1536  # a model has many constants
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
    modelling_bank: int = 400  # a model grows by small terms
    work: float = 4.5e8  # of a search in the first round
    growth: float = 1.25  # in each round, since the laws still unfound are the deep ones
    growing_rounds: int = 9  # after these, another sample helps more than a longer search
    fresh_work: float = 1.7  # times `work`: it must first pay for its starts
    refining_work: float = 1.5  # times `work`: its fits have more rows
    modelling_work: float = 2.5  # times `work`: its steps are small
    links_per_round: int = 3  # the links take turns, so that no round is spent on them alone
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
    unexplained: float = 30.0  # lengthens it by the share unexplained, which may hide a term
    plain_size: int = 14  # nodes; an exact formula this short has no shorter form


@dataclass(frozen=True)
class Work:
    """What the Python around the kernels is counted as. Each follows its measured time."""

    local_search: float = 3e6
    bank_program: float = 15_000
    ranked_cell: float = 150  # when the columns of a wide table are ranked
    model_node: float = 6e4  # for each node of a model, at each step
    pursued_term: float = 25_000
    scan: float = 200_000  # of the constants of a user's primitive
    scanned_value: float = 30


@dataclass(frozen=True)
class Columns:
    """How the likeliest columns of a wide table are picked."""

    cells: int = 1_000_000  # ranking more would take longer than the search that it serves
    paired: int = 1024  # the cost of trying products grows as the square of this
    jitter: float = 0.1  # so that near misses get their turn
