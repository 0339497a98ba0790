"""How fast are the kernels? Fits a second against Operon's, and `predict` against NumPy.

    python kernels.py [--seconds 0.3] [--steps 5]

Both sides fit the same formulas to the same rows from the same starts, on one core, under the
same limit on Levenberg-Marquardt steps. Each may stop sooner, so the evaluations that each really
made are shown, with the error that it reached, as a multiple of the noise. An evaluation of
polyfunc's gives values and Jacobian together; Operon counts the two apart (values/Jacobians).
polyfunc is called once for a batch, as its search calls it; Operon's binding takes one tree a call.
Times are CPU times, the best of three.
"""

import argparse
import ast
import re
import time
from functools import partial

import numpy as np
import pandas as pd
import pyoperon

from polyfunc import SymbolicRegressor, fit_formula
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import parse
from polyfunc.language.program import Column

# Every decimal number is a constant to fit. Fits start from 1.3 times its value.
FORMULAS = {
    "polynomial": "1.5*a*b + 0.7*c*c + 2.1*a + 0.9",
    "rational": "(2.5*a*b + 1.2)/(1.7 + c + 0.4*a*a)",
    "exp": "3.1*exp(0.2*a - 0.4*b) + 1.2*exp(0.3*c)",
    "exp, log, sin": "2.2*sin(0.6*a)*exp(0.1*b) + 1.4*log(0.8 + c*b) + 0.5*sin(0.3*c*a)",
}
ROWS = (200, 1000, 100_000)
NOISE, START = 0.05, 1.3
NUMBER = re.compile(r"\d+\.\d+")


def in_numpy(formula):
    """The formula as a function of a table. Only the formulas above come here."""
    code = compile(formula, "<formula>", "eval")
    return lambda X: eval(code, vars(np).copy(), dict(zip("abc", X.T, strict=True)))


def with_names(formula):
    """The formula with k0, k1, ... for its numbers, and their values."""
    values = {f"k{i}": float(text) for i, text in enumerate(NUMBER.findall(formula))}
    names = iter(values)
    return NUMBER.sub(lambda _: next(names), formula), values


def seconds_per_call(call, seconds):
    def once():
        calls, start = 0, time.process_time()
        while (elapsed := time.process_time() - start) < seconds / 3:
            call()
            calls += 1
        return elapsed / calls

    call()
    return min(once() for _ in range(3))


def polyfunc_fits(formula, X, y, steps, seconds):
    """Fits a second, evaluations a fit, and the root mean square error reached."""
    text, values = with_names(formula)
    columns = [Column(index, name) for index, name in enumerate("abc")]
    program = parse(text, columns, {name: START * value for name, value in values.items()})
    sample = Sample(np.ascontiguousarray(X.T), y, np.ones(len(y)))
    batch = [program] * max(1, 20_000 // len(y))

    def work(limit, count=1):
        fitter = Fitter()
        fitter.fit([program], sample.take(np.tile(np.arange(len(y)), count)), limit, 0.0)
        return fitter.work

    # Work is a fixed part plus a part for each evaluation of each row; doubled rows isolate that.
    evaluations = (work(steps, 2) - work(steps)) / (work(0, 2) - work(0))
    run = partial(Fitter().fit, batch, sample, steps, 0.0)
    error = np.sqrt(np.mean((evaluate(run()[0].program, sample.columns) - y) ** 2))
    return len(batch) / seconds_per_call(run, seconds), f"{evaluations:.0f}", error


def operon_nodes(expression, hashes):
    """Operon's postfix form. A number times a variable is one node, as in Operon's own trees."""

    def leaf(node, value, is_fitted):
        node.Value, node.Optimize = value, is_fitted
        return [node]

    def variable(name):
        return pyoperon.Node(pyoperon.NodeType.Variable, hashes[name])

    match expression:
        case ast.Constant(value):
            return leaf(pyoperon.Node(pyoperon.NodeType.Constant), value, True)
        case ast.Name(name):
            return leaf(variable(name), 1.0, False)
        case ast.BinOp(ast.Constant(value), ast.Mult(), ast.Name(name)):
            return leaf(variable(name), value, True)
        case ast.BinOp(left, operator, right):
            kind, arguments = type(operator).__name__.replace("Mult", "Mul"), [right, left]
        case ast.Call(ast.Name(name), arguments):
            kind = name.title()
    nodes = [node for argument in arguments for node in operon_nodes(argument, hashes)]
    return [*nodes, getattr(pyoperon.Node, kind)()]


def operon_fits(formula, X, y, steps, seconds):
    array = np.asfortranarray(np.column_stack([X, y]), dtype=np.float32)
    data = pyoperon.Dataset(array)  # a view, so the array must outlive it
    *inputs, target = sorted(data.Variables, key=lambda variable: variable.Index)
    problem, rows = pyoperon.Problem(data), pyoperon.Range(0, len(y))
    problem.TrainingRange = problem.TestRange = rows
    problem.Target, problem.InputHashes = target, [variable.Hash for variable in inputs]
    hashes = {name: variable.Hash for name, variable in zip("abc", inputs, strict=True)}
    tree = pyoperon.Tree(operon_nodes(ast.parse(formula, mode="eval").body, hashes)).UpdateNodes()
    table = pyoperon.DispatchTable()
    values = pyoperon.Evaluate(table, tree, data, rows).ravel()
    np.testing.assert_allclose(values, in_numpy(formula)(X), rtol=1e-4, atol=1e-4)
    assert tree.CoefficientsCount == len(NUMBER.findall(formula))
    tree.SetCoefficients(START * np.float32(tree.GetCoefficients()))
    optimizer = pyoperon.LMOptimizer(table, problem, steps)
    run = partial(pyoperon.CoefficientOptimizer(optimizer), pyoperon.RandomGenerator(0), tree)
    fitted, summary = run()
    error = np.sqrt(np.mean((pyoperon.Evaluate(table, fitted, data, rows).ravel() - y) ** 2))
    evaluations = f"{summary.FunctionEvaluations}/{summary.JacobianEvaluations}"
    return 1 / seconds_per_call(run, seconds), evaluations, error


def table_for(formula, rows):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (rows, 3))
    return X, in_numpy(formula)(X) + rng.normal(0, NOISE, rows)


def compare_fits(steps, seconds):
    precision = re.search(r"\w+-precision", pyoperon.Version())[0]
    print(f"At most {steps} steps. polyfunc: double-precision. Operon: {precision}.\n")
    heading = "fits/s | evaluations | error"
    print(f"| Formula | Rows | polyfunc {heading} | Operon {heading} | Ratio |\n{'|---' * 9}|")
    for name, formula in FORMULAS.items():
        for rows in ROWS:
            X, y = table_for(formula, rows)
            sides = [fit(formula, X, y, steps, seconds) for fit in (polyfunc_fits, operon_fits)]
            cells = [f"{rate:,.0f} | {count} | {error / NOISE:.2f}" for rate, count, error in sides]
            print(f"| {name} | {rows:,} | {' | '.join(cells)} | {sides[0][0] / sides[1][0]:.1f} |")


def compare_predictions(seconds):
    print(
        "\npredict's speed over NumPy's, on 1,000,000 rows. The formula reads the first columns.\n"
    )
    print(f"| Formula | Columns | C order | F order | DataFrame | One row |\n{'|---' * 6}|")
    for name, formula in {"product": "1.5*a*b", **FORMULAS}.items():
        text, values = with_names(re.sub(r"\b[abc]\b", lambda m: f"x{'abc'.index(m[0])}", formula))
        for width in (3, 20):
            by_rows = np.random.default_rng(0).uniform(1, 5, (1_000_000, width))
            by_columns, reference = np.asfortranarray(by_rows), in_numpy(formula)
            frame = pd.DataFrame(by_columns, copy=False).add_prefix("x")
            model = fit_formula(text, frame[:200], reference(by_rows[:200, :3]), start=values)
            ratios = [
                seconds_per_call(partial(reference, array[:, :3]), seconds)
                / seconds_per_call(partial(model.predict, table), seconds)
                for table, array in [
                    (by_rows, by_rows),
                    (by_columns, by_columns),
                    (frame, by_columns),
                ]
            ]
            one = seconds_per_call(partial(model.predict, by_rows[:1]), seconds)
            cells = " | ".join(f"{ratio:.1f}" for ratio in ratios)
            print(f"| {name} | {width} | {cells} | {1e6 * one:.0f} µs |")
    X, y = table_for(FORMULAS["polynomial"], 200)
    one = seconds_per_call(partial(SymbolicRegressor(effort=0.1).fit(X, y).predict, X[:1]), seconds)
    print(f"\nOne row through a SymbolicRegressor: {1e6 * one:.0f} µs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.3, help="for each measurement")
    parser.add_argument("--steps", type=int, default=5)
    args = parser.parse_args()
    compare_fits(args.steps, args.seconds)
    compare_predictions(args.seconds)


if __name__ == "__main__":
    main()
