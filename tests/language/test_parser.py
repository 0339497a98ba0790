import numpy as np
import pandas as pd
import pytest

from polyfunc.data.schema import Schema
from polyfunc.explain.text import to_text
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.parser import parse
from polyfunc.language.program import Parameter

TABLE = pd.DataFrame(
    {
        "x": [0.5, 1.5, 2.5],
        "pressure": [3.0, 1.0, 2.0],
        "gappy": [1.0, np.nan, 0.5],
        "growth `%`": [1.0, 2.0, 3.0],
        "log": [2.0, 3.0, 4.0],
        "दूरी": [1.0, 4.0, 9.0],
        "v1": [1.0, 0.0, 2.0],
        "kind": ["a", 'say "b"', "a"],
        "wet": [True, False, True],
    }
)
SCHEMA = Schema.infer(TABLE)
x = TABLE.x.to_numpy()


def read(text, **start):
    return parse(text, SCHEMA.columns, start)


def values(program):
    return evaluate(program, SCHEMA.encode(TABLE))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 - x - 2/x/4*3", 1 - x - 2 / x / 4 * 3),
        ("-x**2 + 2^-x - -2**2", -(x**2) + 2**-x + 4),
        ("2**x**2 * -.5e1", 2**x**2 * -5),
        ("x - (1 - x)", 2 * x - 1),
        ("ln(x) + log10(x) + sqrt(2*pi)", np.log(x) + np.log10(x) + np.sqrt(2 * np.pi)),
        ("(x >= 1.5) + 2*wet", [2, 1, 3]),
        ("if(x > 2 or x < 1 and not wet, 1, 0)", [0, 0, 1]),
        ("if(kind != 'a', x, 0)", [0, 1.5, 0]),
    ],
)
def test_reads_arithmetic_as_python_does(text, expected):
    np.testing.assert_allclose(values(read(text)), expected, rtol=1e-14)


@pytest.mark.parametrize(
    "text",
    [
        "2*pi*sqrt(x/pressure)",
        "-1.25e-7*`growth ``%``` + `log`*log(दूरी)",
        'if(kind = "say \\"b\\"" and not(wet) and x > -1.37, 1, 0)',
        "fillna(gappy, 1/2)**(2/3)/(1 - abs(x))",
        "(x > 1 or wet) and x < 2",
    ],
)
def test_reads_back_what_is_printed(text):
    assert to_text(read(text)) == text


def test_unknown_names_are_parameters_and_repeats_are_tied():
    program = read("a*x + x0/(a + pressure_max)", a=3)
    fitted = [(n.name, n.value, n.tie) for n in program.nodes() if isinstance(n, Parameter)]
    assert fitted == [("a", 3, 1), ("x0", 1, 0), ("a", 3, 1), ("pressure_max", 1, 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a*presure", "Did you mean 'pressure'"),
        ("a*Pressure", "Did you mean 'pressure'"),
        ("a*v2", "no column 'v2'"),
        ("a*`speed`", "no column 'speed'"),
        ("2x", "character 2: expected an operator"),
        ("a(x + 1)", "'a' is not a function"),
        ("exp(x, 1)", "takes 1 argument, not 2"),
        ("e^x", "write exp"),
        ("y = a*x", "right side"),
        ("a*kind", "holds categories"),
        ('kind = "c"', "has no 'c'"),
        ("x and wet", r"and takes \(boolean, boolean\)"),
        ("gappy + fillna(gappy, 7)", "filled in one way"),
        ("(x", r"expected '\)', but found the end"),
        ("", "found the end"),
        ("1e999", "too large"),
        ("x.real", "unexpected '.'"),
        ("x+" * 5001, "limit is 10,000"),
        ("(" * 33 + "x" + ")" * 33, "nested more than 32"),
        ("x" + "^x" * 4000, "nested more than 32"),
        ("not " * 2000 + "wet", "nested more than 32"),
    ],
    ids=lambda value: value[:24],
)
def test_says_what_is_wrong(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_start_is_checked_and_overrules_a_resemblance():
    assert read("v2*x", v2=4).parameters == (4,)
    with pytest.raises(ValueError, match="start has 'b'"):
        read("a*x", b=1)
    with pytest.raises(ValueError, match="finite number"):
        read("a*x", a=np.nan)


def test_formulas_at_the_limits_can_be_printed_and_evaluated():
    for text in ("1 - 2/sin(" * 32 + "x" + ")**2" * 32, " and ".join(["wet"] * 1200)):
        program = read(text)
        np.testing.assert_allclose(values(read(to_text(program))), values(program))


def test_any_text_is_refused_or_survives_printing(rng):
    words = [
        *["x", "x", "a", "2", "0.3", "pi", "wet", "kind", '"a"', "gappy", "`log`", "1e3", "0"],
        *["+", "-", "*", "/", "**", "^", "<", ">=", "=", "and", "or", "not", ",", "(", ")", ")"],
        *["exp(", "sqrt(", "if(", "fillna(", "`", '"', "\\", "é", "\0", "."],
    ]
    accepted = 0
    for length in rng.integers(1, 8, 6000):
        try:
            program = read(" ".join(words[k] for k in rng.integers(len(words), size=length)))
        except ValueError as error:
            assert str(error).startswith("Cannot read the formula at character")
            continue
        accepted += 1
        np.testing.assert_allclose(values(read(to_text(program))), values(program), rtol=1e-12)
    assert accepted > 150
