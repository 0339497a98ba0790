import numpy as np
import pytest

from polyfunc import SymbolicRegressor
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import canonical_form, parse
from polyfunc.language.program import Column, columns_of
from polyfunc.search.bank import FullSearch
from polyfunc.search.moves.generalize import generalizations
from polyfunc.search.moves.linearization import Linearization
from polyfunc.search.moves.reshape import reshapings
from polyfunc.search.moves.revise import revisions
from tests.programs import COLUMNS, is_well_typed, reference, sample_of

NEUTRAL_MOVES = {
    "add a term",
    "multiply by a binomial",
    "divide by a binomial",
    "multiply by an exponential",
}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # a search silences these too


@pytest.fixture(scope="module")
def sample(rows):
    x, y, z, flag, _ = rows
    return sample_of(rows, x * np.sin(z) / (1 + y) + 0.3 * flag)


@pytest.fixture(scope="module")
def full_search(sample):
    return FullSearch.of(COLUMNS, sample)


@pytest.fixture(scope="module")
def roots(programs, sample):
    return [Linearization(program, sample) for program in filter(columns_of, programs[:60])]


@pytest.fixture(scope="module")
def families(roots, full_search, sample):
    """Each root with its children, the limits among them all but reached."""
    screen, rng = full_search.screen(300, sample), np.random.default_rng(0)
    given = full_search.inputs, screen, rng
    return [(root.program, list(generalizations(root, *given, 1e-7))) for root in roots]


def test_every_kind_of_move_is_exercised(families):
    moves = {child.move for _, children in families for child in children}
    assert moves >= NEUTRAL_MOVES | {"binomial power", "exp", "log", "sin", "cosh"}


def test_children_reproduce_their_root(families, rows):
    for root, children in families:
        expected = reference(root, rows)
        for move, child in children:
            errors = np.abs(reference(child, rows) - expected) / (1 + np.abs(expected))
            if move in NEUTRAL_MOVES:
                assert errors.max() < 1e-9, (move, root, child)
            else:
                # This near the limit, (exp(t) - 1)/t is 0/0 or all rounding on the rows of least t.
                defined = errors[np.isfinite(errors)]
                assert np.sum(defined > 1e-3) <= 2, (move, root, child)


def test_children_never_fit_worse(families, sample, rows):
    for root, children in families:
        ceiling = sample.loss(reference(root, rows)) * (1 + 1e-3)
        defined = [c.program for c in children if np.isfinite(reference(c.program, rows)).all()]
        assert len(defined) > len(children) / 2, root
        for fit in Fitter().fit(defined, sample, steps=5):
            assert fit.loss <= ceiling, (root, fit.start)


def test_every_move_gives_well_typed_programs(families, roots, full_search):
    for root, (_, children) in zip(roots, families, strict=True):
        reshaped = [c for _, family in reshapings(root, full_search.inputs) for c in family]
        for move, child in [*children, *revisions(root), *reshaped]:
            assert is_well_typed(child), (move, child)


@pytest.mark.parametrize(("name", "curve"), [("atan", np.arctan), ("asinh", np.arcsinh)])
def test_a_curve_is_told_from_its_lookalikes(name, curve, rng):
    X = rng.uniform(0.3, 3, (400, 2))
    y = 1.7 * X[:, 1] * curve(1.3 * X[:, 0]) * rng.normal(1, 1e-3, len(X))
    assert f"*x1*{name}(" in SymbolicRegressor(effort=0.2).fit(X, y).to_text()


def test_an_exact_formula_loses_a_factor_that_never_varies(rng):
    a, b = table = rng.uniform(1, 5, (2, 200))
    padded = parse("a*b*(sin(a)**2 + cos(a)**2)", [Column(0, "a"), Column(1, "b")], {})
    root = Linearization(canonical_form(padded), Sample(table, a * b, np.ones(200)))
    shorter = [child.program for child in revisions(root) if not child.program.nesting]
    assert min(fit.loss for fit in Fitter().fit(shorter, root.sample)) < 1e-24
