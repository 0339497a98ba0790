"""Every rewrite keeps a program's value and its types."""

import numpy as np
import pytest

from polyfunc.language.algebra import factor, rearrangements
from polyfunc.language.parser import canonical_form, parse
from polyfunc.language.reading import arrange, conventional
from polyfunc.language.scaling import free_exponents, loosen, settle
from polyfunc.language.trigonometry import identities
from tests.programs import COLUMNS, X, Y, is_well_typed, reference


def assert_same_function(rewritten, original, rows):
    assert is_well_typed(rewritten)
    np.testing.assert_allclose(
        reference(rewritten, rows),
        reference(original, rows),
        rtol=1e-7,
        atol=1e-7,
        err_msg=f"{original} became {rewritten}",
    )


def test_canonical_form(trees, programs, rows):
    for tree, program in zip(trees, programs, strict=True):
        assert_same_function(program, tree, rows)


@pytest.mark.parametrize("rewrite", [factor, loosen, arrange, conventional])
def test_rewrite(rewrite, programs, rows):
    for program in programs:
        assert_same_function(rewrite(program), program, rows)


def test_rearrangements(programs, rows):
    for program in programs:
        for other in rearrangements(program):
            assert_same_function(other, program, rows)


@pytest.mark.parametrize("first", ["sin", "cos"])
@pytest.mark.parametrize("second", ["sin", "cos"])
def test_identities_of_waves(first, second, rows):
    text = f"z*{first}(x)*{second}(y - 2*z) + {first}(x*y + z)"
    program = canonical_form(parse(text, COLUMNS))
    others = list(identities(program))
    assert len({program.code, *(other.code for other in others)}) == 3
    for other in others:
        assert_same_function(other, program, rows)


def test_settling_a_loosened_program(programs, rows, rng):
    for program in programs:
        loose = loosen(program)
        count = len(loose.parameters)
        influences, free = rng.random(count).tolist(), (rng.random(count) < 0.8).tolist()
        assert_same_function(settle(loose, list(loose.parameters), influences, free), program, rows)


def test_freeing_exponents(programs, rows):
    for program in programs:
        freed = free_exponents(loosen(program), [X, Y], lambda p: reference(p, rows).min() > 0)
        assert_same_function(freed, program, rows)
