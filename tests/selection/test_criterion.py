"""The criterion itself, on formulas that no search chose."""

import math

import numpy as np
import pytest
from scipy import stats

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import canonical_form, parse
from polyfunc.language.program import Column
from polyfunc.language.rules import Rules
from polyfunc.model.fit import maximize
from polyfunc.model.losses import noise_prior
from polyfunc.model.measurement import Even
from polyfunc.selection.criterion import Criterion
from polyfunc.selection.discounting import pattern_evidence
from polyfunc.selection.noise import with_best_noise
from polyfunc.selection.prior import form_cost
from polyfunc.settings import overridden

X = Column(0, "x", positive=True)


def criterion_for(x, y, column=X):
    sample = Sample(x[None].copy(), y, np.ones(len(y)))
    rng = np.random.default_rng(0)
    return Criterion([column], sample, Rules(), rng, noise_prior("auto", sample))


def fitted(text, criterion, **start):
    program = canonical_form(parse(text, criterion.columns, start))
    return maximize(program, criterion.sample, Even(), Fitter())


def length(text, x, y, column=X, **start):
    criterion = criterion_for(x, y, column)
    return criterion.length(fitted(text, criterion, **start))


def test_the_evidence_of_linear_formulas_is_their_marginal_likelihood(rng):
    """With Gaussian priors on the constants it has a closed form, but for the noise's size."""
    x = rng.uniform(1, 5, 200)
    y = 2 + 0.7 * x + 0.3 * x**2 + rng.normal(0, 0.5, 200)

    def exact(design):
        values = np.linalg.lstsq(design, y)[0]
        signal = (design * values**2) @ design.T
        strengths, axes = np.linalg.eigh(signal)
        sizes = np.geomspace(0.2, 10, 2000)[:, None]
        each = stats.norm.logpdf(axes.T @ y, 0, np.sqrt(strengths.clip(0) + sizes**2)).sum(axis=1)
        return -np.logaddexp.reduce(each)

    with overridden("prior.schwarz", 0.0):
        line, parabola = length("a + b*x", x, y), length("a + b*x + c*x**2", x, y)
    ours = line.fit + line.constants - parabola.fit - parabola.constants
    assert ours == pytest.approx(exact(np.vander(x, 2)) - exact(np.vander(x, 3)), abs=0.3)


@pytest.mark.parametrize("scale", [1e-12, 1e9])
def test_units_of_the_target_favor_no_formula(scale, rng):
    x = rng.uniform(1, 5, 30)
    y = 3 * x**0.6 + rng.normal(0, 0.2, 30)
    gaps = [
        length("a + b*x", x, y * s).total - length("a*x**b", x, y * s, a=3 * s, b=0.6).total
        for s in (1, scale)
    ]
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-6)


def test_a_distant_origin_costs_a_line_little(rng):
    x = np.arange(1.0, 7)
    y = 200 + 100 * x + rng.normal(0, 5, 6)
    near, far = (length("a + b*x", x + origin, y).constants for origin in (0, 1e6))
    assert far - near < 4


def test_a_formula_pays_once_for_the_choice_of_its_column(rng):
    x, y = rng.uniform(1, 5, (2, 2000))
    among_many = Column(0, "x", positive=True, among=100)
    for text in ("a*x", "a*x + b*x**2"):
        extra = length(text, x, y, among_many).form - length(text, x, y).form
        assert extra == pytest.approx(math.log(100), rel=0.01)


def test_large_whole_exponents_are_no_cheaper_than_fitted_ones(rng):
    x = rng.uniform(1, 1.2, 30)
    for exponent, is_cheaper in ((2, True), (17, False)):
        y = 1.3 * x**exponent * rng.normal(1, 0.01, 30)
        whole, free = length(f"a*x**{exponent}", x, y), length("a*x**b", x, y, b=exponent)
        assert (whole.constants + whole.form < free.constants + free.form) == is_cheaper


def test_a_piece_of_a_wave_costs_more_than_whole_turns():
    sample = Sample(np.linspace(1, 5, 40)[None], np.ones(40), np.ones(40))
    piece, turns = (
        form_cost(parse("a*sin(w*x)", [X], {"w": w}), Rules(), sample) for w in (0.2, 5)
    )
    assert piece > turns + 2


@pytest.mark.parametrize(
    ("draw", "kind"),
    [
        (lambda rng, f: rng.normal(f, 0.3), "Even Normal"),
        (lambda rng, f: rng.normal(f, 0.05 * np.hypot(f, 6)), "Growing Normal"),
        (lambda rng, f: f * rng.lognormal(0, 0.2, len(f)), "Relative Normal"),
        (lambda rng, f: f + 0.1 * rng.standard_t(3, len(f)), "Even Student"),
        (lambda rng, f: rng.normal(f, 0.1) + 50 * (rng.random(len(f)) < 0.02), "Even Contaminated"),
        (lambda rng, f: rng.poisson(f).astype(float), "Poisson"),
        (lambda rng, f: rng.poisson(f * rng.gamma(4, 0.25, len(f))) * 1.0, "NegativeBinomial"),
    ],
)
def test_it_tells_the_kinds_of_noise_apart(draw, kind, rng):
    x = rng.uniform(0.5, 5, 1000)
    criterion = criterion_for(x, draw(rng, 1.5 * x**2))
    best = with_best_noise(fitted("a*x**2", criterion), criterion)
    assert " ".join(part.__name__ for part in best.likelihood.kind) == kind


@pytest.mark.parametrize(
    "is_marked",
    [
        lambda a, b, c: np.abs(a - 150) < 3,
        lambda a, b, c: np.isin(a, np.round(30.4 * np.arange(1, 13))),
        lambda a, b, c: c == 7,
        lambda a, b, c: np.hypot(a / 400 - 0.5, b - 0.5) < 0.1,
    ],
    ids=["peak", "month ends", "level", "region"],
)
def test_marked_rows_in_a_pattern_are_seen(is_marked, rng):
    inputs = np.array([np.arange(400), rng.random(400), rng.integers(30, size=400)])
    assert pattern_evidence(is_marked(*inputs), inputs) > 6


def test_scattered_rows_seldom_seem_a_pattern(rng):
    inputs = rng.random((3, 300))
    marks = (rng.permutation(300) < count for count in [2, 3, 6, 20] * 25)
    assert sum(pattern_evidence(marked, inputs) > 6 for marked in marks) <= 1
