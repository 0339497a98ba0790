"""The contract that every production scheme keeps."""

from itertools import chain

import numpy as np
import pytest

from polyfunc.fitting.fitter import Fitter
from polyfunc.language.canonical import add, divide, multiply
from polyfunc.language.program import Parameter
from polyfunc.language.rules import Rules
from polyfunc.schemes import SCHEMES
from polyfunc.schemes.scheme import Hint, Inputs
from polyfunc.search.bank import FullSearch
from tests.programs import COLUMNS, X, Y, Z, is_well_typed, random_rows, reference, sample_of

NODE = multiply(Parameter(1.7), X, add(Y, Parameter(0.3)))

each_scheme = pytest.mark.parametrize("scheme", SCHEMES, ids=lambda s: type(s).__name__)
each_hint = pytest.mark.parametrize("rising", [True, False])
each_argument = pytest.mark.parametrize("argument", [X, Z, divide(X, Y)], ids=["x", "z", "x/y"])


@pytest.fixture
def inputs(rows):
    return Inputs(COLUMNS, rows, Rules())


@each_scheme
def test_bank_programs_are_well_typed(scheme, inputs):
    for program in chain(scheme.ingredients(inputs, 1000), scheme.elaborations(NODE, inputs)):
        assert is_well_typed(program), program


@each_scheme
@each_hint
@each_argument
def test_generalizations_equal_their_node(scheme, argument, rising, inputs, rows):
    hint = Hint(NODE, argument, reference(argument, rows), rising, inputs)
    for move, child in scheme.generalizations(hint):
        assert is_well_typed(child)
        np.testing.assert_allclose(reference(child, rows), reference(NODE, rows), err_msg=move)


@each_scheme
@each_hint
@each_argument
def test_limits_tend_to_their_node(scheme, argument, rising, inputs, rows):
    hint = Hint(NODE, argument, reference(argument, rows), rising, inputs, boldness=1e-6)
    for move, child in scheme.limits(hint):
        assert is_well_typed(child)
        np.testing.assert_allclose(
            reference(child, rows), reference(NODE, rows), 1e-4, err_msg=f"{move}: {child}"
        )


@pytest.mark.parametrize(
    "law",
    [
        lambda x, y, z: 2 * x**1.3 / y**0.4,
        lambda x, y, z: 3 * x * z - y**2 + 1,
        lambda x, y, z: (2 * x + z) / (1 + 3 * x * y),
        lambda x, y, z: np.sqrt(x**2 + 2 * y**2 + 3 * z**2),
    ],
    ids=["power law", "polynomial", "rational", "root of a sum"],
)
def test_direct_starts_reach_a_law_with_no_search(law):
    rows = random_rows(100)
    sample = sample_of(rows, law(*rows[:3]))
    full_search = FullSearch.of(COLUMNS, sample)
    with np.errstate(all="ignore"):
        problem = full_search.inputs, sample, full_search.screen(500, sample)
        starts = [d.program for s in SCHEMES for batch in s.starts(*problem) for d in batch]
    assert all(map(is_well_typed, starts))
    assert min(fit.loss for fit in Fitter().fit(starts, sample, steps=20)) < 1e-20
