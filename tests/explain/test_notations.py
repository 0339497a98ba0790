import re

import numpy as np
import pandas as pd
import pytest
import sympy

from polyfunc.explain.latex import to_latex
from polyfunc.explain.notation import decimal
from polyfunc.explain.symbolic import to_sympy
from polyfunc.explain.text import to_text
from polyfunc.language import standard
from polyfunc.language.canonical import add, call, divide, multiply, power, subtract
from polyfunc.language.program import HALF, ONE, TWO, Column, Constant, Level, Parameter
from polyfunc.language.reading import arrange
from polyfunc.language.types import Type
from tests.printed import sympy_values, text_values
from tests.programs import COLUMNS, KIND, X, Y, Z, reference


@pytest.fixture(scope="module")
def table(rows):
    frame = pd.DataFrame(rows.T[:12], columns=[column.name for column in COLUMNS])
    return frame.assign(flag=frame.flag == 1, kind=np.take(KIND.levels, frame.kind.astype(int)))


@pytest.mark.parametrize(
    ("write", "read", "count"), [(to_text, text_values, 400), (to_sympy, sympy_values, 150)]
)
def test_what_is_written_has_the_programs_values(write, read, count, programs, rows, table):
    for program in map(arrange, programs[:count]):
        written, expected = write(program), reference(program, rows)[: len(table)]
        np.testing.assert_allclose(read(written, table), expected, 1e-8, 1e-8, err_msg=str(written))


@pytest.mark.parametrize(
    ("program", "text", "latex"),
    [
        (subtract(X, Y), "x - y", "x - y"),
        (divide(X, multiply(TWO, Y)), "x/(2*y)", r"\frac{x}{2 \, y}"),
        (power(X, Constant(1.5)), "x**(3/2)", r"x^{\frac{3}{2}}"),
        (multiply(Constant(2 * np.pi), power(X, HALF)), "2*pi*sqrt(x)", r"2 \, \pi \, \sqrt{x}"),
        (multiply(Parameter(6.674e-11), X), "6.674e-11*x", r"6.674 \times 10^{-11} \, x"),
        (power(add(X, Y), TWO), "(x + y)**2", r"\left(x + y\right)^{2}"),
        (call(standard.log, Z), "log(z)", r"\ln\left(z\right)"),
    ],
)
def test_formulas_read_as_a_person_writes_them(program, text, latex):
    assert to_text(arrange(program)) == text
    assert to_latex(arrange(program)) == latex


def test_decimals_read_back_exactly(rng):
    values = [0.0, 1e7, 1.2e8, 1e16, 5e-324, *(10 ** rng.uniform(-30, 30, 200)).tolist()]
    for value in values + [float(f"{value:.3g}") for value in values]:
        assert float(decimal(value)) == value


def test_latex_is_balanced(programs):
    for program in programs:
        latex = to_latex(arrange(program))
        opened = []
        for mark in re.findall(r"\\left.|\\right.|(?<!\\)[{}]", latex):
            if mark == "{" or mark.startswith(r"\left"):
                opened.append(mark)
            else:
                assert (opened.pop() == "{") == (mark == "}"), latex
        assert not opened, latex
        assert not re.search(r"\*|#|\^\{[^{}]*\}\^|\d \\, \d", latex), latex


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("lambda", r"\lambda"),
        ("x0", "x_{0}"),
        ("x₁", r"\text{x\textsubscript{1}}"),
        ("T\N{PRIME}", r"\text{T\ensuremath{'}}"),
        ("ość", r"\text{o\'{s}\'{c}}"),
        ("ός", r"\text{\ensuremath{\acute{o}}\ensuremath{\varsigma}}"),
        ("время", r"\text{время}"),
        ("growth %", r"\text{growth \%}"),
        ("cost_$ & #1", r"\text{cost\_\$ \& \#1}"),
        (r"\alpha{x}^2", r"\text{\textbackslash{}alpha\{x\}\textasciicircum{}2}"),
    ],
)
def test_names_stay_text_in_latex(name, latex):
    assert to_latex(Column(0, name)) == latex
    assert to_latex(call(standard.log, Column(0, name))) == rf"\ln\left({latex}\right)"


@pytest.mark.parametrize("name", ["N", "E", "I", "pi", "lambda", "exec", "a`b", "x + 1", "log"])
def test_any_name_is_one_symbol(name):
    program = multiply(TWO, Column(0, name))
    assert to_sympy(program) == 2 * sympy.Symbol(name)
    assert text_values(to_text(program), pd.DataFrame({name: [21.0]})) == [42]


def test_a_label_that_equals_its_columns_name_stays_a_label():
    state = Column(0, "treated", Type.CATEGORY, levels=("treated", "untreated"))
    program = call(standard.choose, call(standard.equals, state, Level(state, 0)), TWO, ONE)
    assert to_text(program) == 'if(treated = "treated", 2, 1)'
    assert sympy.Symbol("treated") in to_sympy(program).free_symbols
