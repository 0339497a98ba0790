"""Write a table of random laws, in the format that laws.py reads.

    python random_laws.py [--seed 0] [--count 40] > laws.csv

A gain in the search counts only if it also shows on seeds that it was not tuned on. Each law
joins one to three terms, made of powers and at most two curves with real-valued constants.
Columns have varied ranges and scales, and some laws have columns that play no part.
"""

import argparse
import csv
import sys

import numpy as np
import sympy

CURVES = (
    "exp(-{rate}*{u})",
    "(1 - exp(-{rate}*{u}))",
    "1/(1 + {rate}*{u})",
    "1/(1 + {rate}*{u})**2",
    "sqrt(1 + ({rate}*{u})**2)",
    "log(1 + {rate}*{u})",
    "tanh({rate}*{u})",
    "sin({frequency}*{u})",
    "cos({frequency}*{u} + {phase})",
    "exp(-(({u} - {centre})*{sharpness})**2)",
    "1/(1 + exp(-2*{sharpness}*({u} - {centre})))",
    "({u})**{exponent}",
)


def number(value):
    return f"({value:.3g})"


def random_law(rng):
    count = int(rng.integers(1, 6))
    scales = 10.0 ** rng.choice([0, 0, 0, -3, -1, 1, 2, 5], count + 2)
    ranges = [
        (scale * rng.choice([0.1, 0.5, 1]), scale * rng.choice([3, 5, 10])) for scale in scales
    ]
    symbols = sympy.symbols(f"v:{count + 2}")
    rows = [rng.uniform(low, high, 500) for low, high in ranges]

    def values(text):
        return sympy.lambdify(symbols, sympy.sympify(text))(*rows) * np.ones(500)

    def product(most, exponents):
        chosen = rng.choice(count, rng.integers(1, min(most, count) + 1), replace=False)
        return "(" + "*".join(f"v{i}**({rng.choice(exponents)})" for i in chosen) + ")"

    def curve():
        u = product(2, ["1", "1", "1", "-1"])
        at = values(u)
        return rng.choice(CURVES).format(
            u=u,
            rate=number(rng.uniform(0.5, 2) / np.median(at)),
            frequency=number(rng.uniform(1, 4) / at.std()),
            phase=number(rng.uniform(0.3, 1.2)),
            centre=number(np.quantile(at, rng.uniform(0.3, 0.7))),
            sharpness=number(rng.uniform(1, 2.5) / at.std()),
            exponent=number(rng.choice([-1, 1]) * rng.uniform(0.58, 0.92)),
        )

    terms = [
        [product(3, ["1", "1", "1", "2", "-1", "-1", "-2", "1/2"])] if rng.random() < 0.7 else []
        for _ in range(rng.choice([1, 2, 2, 3]))
    ]
    for _ in range(rng.choice([1, 1, 2])):
        terms[rng.integers(len(terms))].append(curve())
    size = 10 ** rng.uniform(-3, 4)
    bodies = ["*".join(factors) or "1" for factors in terms]

    def coefficient(body):
        weight = size * rng.choice([1, 1, -1]) * rng.uniform(0.5, 2)
        return number(weight / np.sqrt(np.mean(values(body) ** 2)))

    formula = " + ".join(f"{coefficient(body)}*{body}" for body in bodies)
    shown = count + rng.choice([0, 0, 1, 2])
    variables = " ".join(f"v{i}:{low:g}:{high:g}" for i, (low, high) in enumerate(ranges[:shown]))
    return formula, variables


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=40)
    args = parser.parse_args()
    rng, writer = np.random.default_rng(args.seed), csv.writer(sys.stdout)
    writer.writerow(["name", "formula", "variables"])
    for index in range(args.count):
        writer.writerow([f"random_{args.seed}_{index}", *random_law(rng)])


if __name__ == "__main__":
    main()
