import numpy as np
import pytest
from scipy.optimize import least_squares

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.thresholds import place_thresholds, scan, threshold_paths
from polyfunc.language import standard
from polyfunc.language.canonical import add, call, divide, multiply, power
from polyfunc.language.program import Parameter, Threshold, with_node, with_parameters
from tests.programs import X, Y, Z, random_rows, reference, sample_of


def times(value, *factors):
    return multiply(Parameter(value), *factors)


LAWS = {
    "plane": add(Parameter(1.5), times(-2.0, X), times(0.7, Z)),
    "decay": add(Parameter(1.0), times(4.0, call(standard.exp, times(-1.3, X)))),
    "saturation": divide(times(5.0, X), add(Parameter(0.8), X)),
    "power law": times(2.0, power(X, Parameter(1.4)), power(Y, Parameter(-0.6))),
    "wave": times(3.0, call(standard.sin, add(Parameter(0.4), times(1.2, Z)))),
}


@pytest.mark.parametrize("count", [20, 700])
@pytest.mark.parametrize("name", LAWS)
def test_weighted_fits_match_scipy(name, count, rng):
    law, rows, weights = LAWS[name], random_rows(count), rng.uniform(0.2, 3, count)
    target = reference(law, rows) + rng.normal(0, 0.02, count) / weights

    def residuals(values):
        return weights * (reference(with_parameters(law, iter(values)), rows) - target)

    best = least_squares(residuals, law.parameters, "3-point", xtol=1e-14, ftol=1e-14, gtol=1e-14)
    start = with_parameters(law, (1.25 * value for value in law.parameters))
    (fit,) = Fitter().fit([start], sample_of(rows, target, weights))
    np.testing.assert_allclose(fit.values, best.x, rtol=1e-6)
    assert fit.loss == pytest.approx(2 * best.cost / np.sum((weights * target) ** 2), rel=1e-9)


def test_a_fit_reports_its_true_loss_and_never_ends_worse(programs, rows, rng):
    sample = sample_of(rows, rows[0] * rows[2] + rng.normal(size=rows.shape[1]))
    for fit in Fitter().fit(programs, sample, steps=10):
        assert fit.loss <= sample.loss(reference(fit.start, rows)) * (1 + 1e-9), fit.start
        assert fit.loss == pytest.approx(sample.loss(reference(fit.program, rows)), 1e-4), fit.start


def test_a_program_undefined_on_a_row_has_infinite_loss(rows):
    (fit,) = Fitter().fit([times(1.0, call(standard.log, Z))], sample_of(rows, rows[0]))
    assert fit.loss == np.inf


def test_evidence_pins_what_the_data_does_not_need(rng):
    rows = random_rows(200)
    sample = sample_of(rows, 2.7 * rows[0] ** 1.5 + rng.normal(0, 0.01, 200))
    start = add(times(1.0, power(X, Parameter(1.0))), times(1.0, Z))
    (fit,) = Fitter().fit([start], sample, evidence=200)
    assert {v for v, free in zip(fit.values, fit.free, strict=True) if not free} == {0, 1.5}


def test_a_threshold_scan_matches_trying_each_place(rows, rng):
    step = call(standard.choose, call(standard.greater, X, Threshold(1.0)), Y, Z)
    target = np.where(rows[0] > 2, rows[1], rows[2])
    sample = sample_of(rows, target, rng.uniform(0.5, 2, len(target)))
    (path,) = threshold_paths(step)
    found = scan(step, path, sample)
    tried = [with_node(step, path, found.threshold(gap)) for gap in range(len(found.losses))]
    np.testing.assert_allclose(found.losses, [sample.loss(reference(p, rows)) for p in tried])
    np.testing.assert_array_equal(reference(place_thresholds(step, sample), rows), target)
