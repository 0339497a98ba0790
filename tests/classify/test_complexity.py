import ast

import pytest

from polyfunc.classify.complexity import operations
from polyfunc.classify.rule import Branch, Rule
from polyfunc.explain.text import to_text
from polyfunc.language.parser import canonical_form, parse
from polyfunc.language.program import Column
from polyfunc.language.reading import arrange
from polyfunc.language.types import Type

COLUMNS = [Column(k, name) for k, name in enumerate("abc")]
COLUMNS.append(Column(3, "pain", Type.CATEGORY, levels=("none", "some")))


def cascade(*tests):
    branches = [Branch(k, test=parse(test, COLUMNS)) for k, test in enumerate(tests)]
    return Rule((*branches, Branch(len(tests))))


@pytest.mark.parametrize(
    ("tests", "count"),
    [
        (["0.0888805*a + 0.138755*b + 0.199631*c > 0.495267"], 7),
        (['0.583921*if(pain = "none", 1, 0.223904) + 0.167872*c > 0.525204'], 7),
        (["-0.195398 + 0.0334729*a + 0.0617623*b + 0.0568881*c > 0.268438"], 8),
        (["a > 1.67 and b < 5.43"], 4),
        (["a < 2", "b > 3"], 4),
        ([], 0),
    ],
)
def test_rules_count_as_in_the_paper(tests, count):
    assert cascade(*tests).complexity == count


def test_each_rival_in_a_contest_takes_a_comparison_and_a_selection():
    scores = [parse(text, COLUMNS) for text in ("a", "2.5*b + 1.5", "0")]
    assert Rule(tuple(Branch(*pair) for pair in enumerate(scores)), False).complexity == 2 + 4


@pytest.mark.parametrize(
    "text",
    [
        *("a - b", "-a - b", "-2.7*a", "a/b", "1/a", "2.7/(a*b)", "-1/a", "a**2/b**3", "a**b"),
        *("sqrt(a)", "1/sqrt(a)", "abs(a - 1.37)*b", "exp(-a)", "a**-1.7", "log(a/b) - c**2.1"),
    ],
)
def test_the_count_is_that_of_the_printed_text(text):
    program = arrange(canonical_form(parse(text, COLUMNS)))
    nodes = list(ast.walk(ast.parse(to_text(program))))
    signs = [n for n in nodes if isinstance(n, ast.UnaryOp)]
    expected = sum(isinstance(n, ast.BinOp | ast.Call) for n in nodes)
    expected += sum(not isinstance(sign.operand, ast.Constant) for sign in signs)
    assert operations(program) == expected
