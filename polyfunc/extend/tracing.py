"""Turn a Python function into a sympy expression by running it on symbols, down every branch."""

import operator
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from types import ModuleType
from typing import Any

import sympy
from sympy.logic.boolalg import Boolean

from polyfunc.language.primitive import with_math

_MOST_DECISIONS, _MOST_OPERATIONS, _MOST_NODES = 6, 500, 200

_SAME_NAME = "exp sqrt sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(sympy, name) for name in [*_SAME_NAME.split(), "log", "floor", "sign"]},
    "absolute": sympy.Abs,
    "ceil": sympy.ceiling,
    "expm1": lambda x: sympy.exp(x) - 1,
    "fabs": sympy.Abs,
    "hypot": lambda *sides: sympy.sqrt(sum(side**2 for side in sides)),
    "log10": lambda x: sympy.log(x, 10),
    "log1p": lambda x: sympy.log(1 + x),
    "log2": lambda x: sympy.log(x, 2),
    "pow": operator.pow,
    "square": lambda x: x**2,
}


class _Run:
    """One pass through the function, with the answers that its tests are to get."""

    def __init__(self, answers: dict[Any, bool]) -> None:
        self.answers, self.operations = answers, 0


class _Undecided(BaseException):
    """The function tested a condition that has no answer yet."""


_run: ContextVar[_Run] = ContextVar("run")


def _expression(value: Any) -> Any:
    if isinstance(value, _Traced):
        return value.expression
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return sympy.Integer(int(value))
    if isinstance(value, float):
        return sympy.Float(repr(float(value))) if abs(value) < float("inf") else sympy.Float(value)
    return sympy.sympify(value, strict=True)


def _is_condition(expression: Any) -> bool:
    return isinstance(expression, Boolean) and not isinstance(expression, sympy.Expr)


def _number(value: Any) -> Any:
    expression = _expression(value)
    return sympy.Integer(bool(_Traced(expression))) if _is_condition(expression) else expression


def _lifted(function: Callable[..., Any], reflected: bool = False) -> Callable[..., _Traced]:
    def apply(*args: Any) -> _Traced:
        run = _run.get()
        run.operations += 1
        # A loop that uses its state twice doubles the written expression at every step.
        nodes = 1 + sum(arg.nodes for arg in args if isinstance(arg, _Traced))
        if run.operations > _MOST_OPERATIONS or nodes > _MOST_NODES:
            raise NotImplementedError("too long to write out")
        return _Traced(function(*map(_number, args[::-1] if reflected else args)), nodes)

    return apply


class _Traced:
    """Stands in for an argument. Where Python asks whether it is true, the run forks."""

    def __init__(self, expression: Any, nodes: int = 1) -> None:
        self.expression, self.nodes = expression, nodes

    def __bool__(self) -> bool:
        test = self.expression if _is_condition(self.expression) else sympy.Ne(self.expression, 0)
        if test in (sympy.true, sympy.false):
            return bool(test)
        answers = _run.get().answers
        if test not in answers:
            raise _Undecided(test)
        return answers[test]


for _name in ("add", "sub", "mul", "truediv", "pow", "mod", "floordiv"):
    setattr(_Traced, f"__{_name}__", _lifted(getattr(operator, _name)))
    setattr(_Traced, f"__r{_name}__", _lifted(getattr(operator, _name), reflected=True))
for _name in ("neg", "pos", "abs", "lt", "le", "gt", "ge"):
    setattr(_Traced, f"__{_name}__", _lifted(getattr(operator, _name)))
for _name, _test in (("eq", sympy.Eq), ("ne", sympy.Ne)):
    setattr(_Traced, f"__{_name}__", _lifted(_test))

_LIBRARY = ModuleType("symbols")
vars(_LIBRARY).update({name: _lifted(function) for name, function in _FUNCTIONS.items()})
vars(_LIBRARY).update(maximum=max, minimum=min)


def trace(function: Callable[..., Any], symbols: Sequence[Any], is_test: bool) -> Any:
    """Its expression in the symbols, or None if it has none of a reasonable size."""
    symbolic = with_math(function, _LIBRARY)

    def explore(answers: dict[Any, bool]) -> Any:
        _run.set(_Run(answers))
        try:
            result = symbolic(*map(_Traced, symbols))
            return sympy.S(bool(result)) if is_test else _number(result)
        except ArithmeticError, ValueError, AssertionError:  # this branch refuses its arguments
            return sympy.nan
        except _Undecided as undecided:
            (test,) = undecided.args
        if len(answers) == _MOST_DECISIONS:
            raise NotImplementedError("too many branches to write out")
        yes, no = (explore({**answers, test: answer}) for answer in (True, False))
        if is_test:
            return sympy.simplify_logic((test & yes) | (~test & no), deep=False)
        rest = no.args if isinstance(no, sympy.Piecewise) else [(no, True)]
        return sympy.Piecewise((yes, test), *rest)

    try:
        return explore({})
    except Exception:
        return None
