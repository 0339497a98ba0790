"""NIST's reference problems for least squares: how many digits `fit_formula` gets right.

    python benchmarks/nist.py DATA

DATA/nist holds the 27 nonlinear files of NIST's Statistical Reference Datasets, and
DATA/nist/linear the 11 linear ones.
"""

import argparse
import re
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from polyfunc import fit_formula

CERTIFIED_DIGITS = {"nonlinear": 11, "linear": 15}


class Problem(NamedTuple):
    """`constants` has the certified `value` and `std_error`, and any `start1` and `start2`."""

    formula: str
    X: pd.DataFrame
    y: pd.Series
    constants: pd.DataFrame


def read_rows(text: str) -> tuple[pd.DataFrame, pd.Series]:
    header, *lines = text.rsplit("Data:", 1)[1].strip().splitlines()
    rows = [[float(cell) for cell in line.split()] for line in lines if line.strip()]
    table = pd.DataFrame(rows, columns=header.split())
    return table.drop(columns="y"), table["y"]


def read_constants(text: str, name: str, columns: list[str]) -> pd.DataFrame:
    lines = re.findall(rf"^ *({name}\d+) +=?([-+.\dE ]+)$", text, re.MULTILINE)
    values = {name: [float(cell) for cell in cells.split()] for name, cells in lines}
    return pd.DataFrame.from_dict(values, orient="index", columns=columns)


def read_nonlinear(path: Path) -> Problem:
    text = path.read_text()
    left, right = re.search(r"^ *(y|log\[y\]) +=(.*?)\+ +e\s", text, re.M | re.S).groups()
    X, y = read_rows(text)
    constants = read_constants(text, "b", ["start1", "start2", "value", "std_error"])
    formula = right.replace("[", "(").replace("]", ")")
    return Problem(formula, X, y if left == "y" else np.log(y), constants)


def read_linear(path: Path) -> Problem:
    text = path.read_text()
    X, y = read_rows(text)
    constants = read_constants(text, "B", ["value", "std_error"])
    term = "B{0}*x**{0}" if "x" in X else "B{0}*x{0}"
    terms = [name if name == "B0" else term.format(name[1:]) for name in constants.index]
    return Problem(" + ".join(terms), X, y, constants)


def digits(found: pd.Series, certified: pd.Series, most: int) -> float:
    """The log relative error of the worst entry; the log absolute error where zero is right."""
    errors = (found - certified).abs() / certified.abs().replace(0, 1)
    return max(0.0, -np.log10(max(errors.fillna(1).max(), 10.0**-most)))


def score(problem: Problem, start: dict[str, float] | None, most: int) -> dict[str, float]:
    found = fit_formula(problem.formula, problem.X, problem.y, start=start).coefficients_
    return {c: digits(found[c], problem.constants[c], most) for c in ("value", "std_error")}


def nonlinear_scores(problem: Problem) -> dict[str, float]:
    return {
        f"{start} {column}": right
        for start in ("start1", "start2")
        for column, right in score(
            problem, problem.constants[start].to_dict(), CERTIFIED_DIGITS["nonlinear"]
        ).items()
    }


def reaches_minimum_unaided(problem: Problem) -> bool:
    """Judged by the error, since interchangeable terms may come out in any order."""
    certified, unaided = (
        fit_formula(problem.formula, problem.X, problem.y, start=start).estimate_.rmse
        for start in (problem.constants["value"].to_dict(), None)
    )
    return unaided <= certified * (1 + 1e-6) + 1e-15 * problem.y.abs().max()


def scipy_digits(problem: Problem) -> float:
    """The best of QR and of `lstsq`'s three drivers, each with and without scaled columns."""
    names, X = problem.constants.index, problem.X
    if "x" in X:
        design = np.column_stack([X["x"] ** int(name[1:]) for name in names])
    else:
        design = np.column_stack([np.ones(len(X)), X])
    solutions = []
    for scales in (1.0, np.linalg.norm(design, axis=0)):
        q, r = linalg.qr(design / scales, mode="economic")
        solutions.append(linalg.solve_triangular(r, q.T @ problem.y) / scales)
        solutions += [
            linalg.lstsq(design / scales, problem.y, lapack_driver=driver)[0] / scales
            for driver in ("gelsd", "gelsy", "gelss")
        ]
    certified, most = problem.constants["value"], CERTIFIED_DIGITS["linear"]
    return max(digits(pd.Series(values, names), certified, most) for values in solutions)


def linear_scores(problem: Problem) -> dict[str, float]:
    return score(problem, None, CERTIFIED_DIGITS["linear"]) | {"scipy value": scipy_digits(problem)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "nist"
    nonlinear = {}
    for path in sorted(folder.glob("*.dat")):
        problem, began = read_nonlinear(path), time.process_time()
        scores = nonlinear_scores(problem)
        seconds = (time.process_time() - began) / 2
        unaided = reaches_minimum_unaided(problem)
        nonlinear[path.stem] = scores | {"seconds": seconds, "without a start": unaided}
    linear = {p.stem: linear_scores(read_linear(p)) for p in sorted(folder.glob("linear/*.dat"))}
    for results in (nonlinear, linear):
        print(pd.DataFrame.from_dict(results, orient="index").round(2).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
