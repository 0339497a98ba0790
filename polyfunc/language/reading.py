"""Put a program in the form in which a person would write it. It still predicts the same."""

from polyfunc.language import standard
from polyfunc.language.algebra import exponents_of, multiplied_out
from polyfunc.language.canonical import (
    add,
    is_indicator,
    join_term,
    multiply,
    power,
    rewrite,
    split_factor,
    split_term,
    terms_of,
)
from polyfunc.language.loops import Loop
from polyfunc.language.program import (
    HALF,
    MINUS_ONE,
    ONE,
    ZERO,
    Call,
    Column,
    Constant,
    Number,
    Parameter,
    Power,
    Product,
    Program,
    Sum,
)
from polyfunc.language.scaling import loosen, settle

_MINUS_HALF = Constant(-0.5)


def conventional(program: Program) -> Program:
    """A canonical program scaled by convention, as `x/(k + x)` or `1 - a*x*y`.

    Every coefficient comes back fitted, apart from the 1 that fixes each sum's scale.
    """
    loose = loosen(rewrite(program, _clear_reciprocal))
    preference = [
        _claim_to_be_unit(loose, path) for path, node in loose.walk() if isinstance(node, Parameter)
    ]
    return settle(loose, list(loose.parameters), preference, [True] * len(preference))


def _clear_reciprocal(node: Program) -> Program:
    """`1/(a + b/x)` as `x/(a*x + b)`, which is also defined at zero."""
    total, exponent = split_factor(node)
    if type(total) is not Sum or exponent.value != -1 or not isinstance(total.args[0], Number):
        return node
    tables = [exponents_of(term) for term in total.args[1:]]
    below = {base: None for table in tables for base, value in table.items() if value == -1}
    if len(below) != 1 or not isinstance(column := next(iter(below)), Column):
        return node
    return multiply(column, power(add(*[multiply(term, column) for term in total.args]), exponent))


def _claim_to_be_unit(program: Program, path: tuple[int, ...]) -> float:
    parent = program.at(path[:-1])
    if type(parent) is Sum:
        return 2.0
    is_bare_column = len(path) > 1 and len(parent.args) == 2 and type(parent.args[1]) is Column
    return 3.0 if is_bare_column and len(program.at(path[:-2]).args) == 2 else 1.0


def arrange(program: Program, outermost: bool = True) -> Program:
    """Order terms and factors for reading. The result is no longer canonical."""
    program = _with_branches(_by_cases(program) if outermost else program)
    args = [arrange(arg, outermost=False) for arg in program.args]
    if type(program) is Sum:
        if isinstance(args[0], Number) and (outermost or args[0].value < 0):
            args.append(args.pop(0))
        lead = next((k for k, term in enumerate(args) if split_term(term)[0].value > 0), 0)
        args.insert(0, args.pop(lead))
    elif type(program) is Product:
        args = _under_one_root(sorted(args, key=_place_in_product))
        if len(args) == 1:
            return args[0]
    return program.with_args(tuple(args))


def printed_size(program: Program) -> int:
    """Its size with two more for each gap-filled column and each case, which take more to write."""
    longer = (is_indicator(n) or (isinstance(n, Column) and n.has_gaps) for n in program.nodes())
    return program.size + 2 * sum(longer)


def _place_in_product(factor: Program) -> tuple[bool, bool, bool]:
    base, exponent = split_factor(factor)
    return exponent.value < 0, not isinstance(factor, Number), bool(base.args)


def _under_one_root(factors: list[Program]) -> list[Program]:
    rooted = [f for f in factors if type(f) is Power and f.exponent in (HALF, _MINUS_HALF)]
    if len(rooted) < 2:
        return factors
    downward = all(split_factor(factor)[1].value < 0 for factor in rooted)
    outer = _MINUS_HALF if downward else HALF
    inside = [
        base if exponent == outer else Power(base, MINUS_ONE)
        for base, exponent in map(split_factor, rooted)
    ]
    others = [factor for factor in factors if factor not in rooted]
    return sorted([*others, Power(Product(tuple(inside)), outer)], key=_place_in_product)


def _by_cases(program: Program) -> Program:
    """A program with one condition as `if(condition, a, b)`, if that is shorter."""
    switches = {node for node in program.nodes() if is_indicator(node)}
    if len(switches) != 1 or any(isinstance(node, Loop) for node in program.nodes()):
        return program
    (switch,) = switches

    def given(value: Program) -> Program:
        return multiplied_out(rewrite(program, lambda node: value if node == switch else node))

    split = Call(standard.choose, (switch.args[0], given(ONE), given(ZERO)))
    is_shorter = split.size < program.size - 2 and len(split.parameters) <= len(program.parameters)
    return split if is_shorter else program


def _with_branches(node: Program) -> Program:
    """`a + b*if(c, 1, 0)` as `if(c, a + b, a)`, and `b*if(c, 1, 0)` as `if(c, b, 0)`."""
    terms = terms_of(node)
    if len(terms) > 2 or (len(terms) == 2 and not isinstance(terms[0], Number)):
        return node
    coefficient, factors = split_term(terms[-1])
    switch = next((factor for factor in factors if is_indicator(factor)), None)
    if switch is None or (
        len(terms) == 2 and bool(terms[0].parameters) > bool(coefficient.parameters)
    ):
        return node  # it would have one more fitted constant
    if switch is node or (len(terms) == 2 and len(factors) > 1):
        return node
    otherwise = terms[0] if len(terms) == 2 else ZERO
    extra = join_term(coefficient, tuple([factor for factor in factors if factor is not switch]))
    return Call(standard.choose, (switch.args[0], add(otherwise, extra), otherwise))
