"""Users' primitives: how often a law that needs one is found, and how fast one runs.

    python primitives.py [--seeds 5] [--first-seed 0] [--only speed|recovery]

Each seed draws new constants and rows. A law counts as found if the formula calls the primitive,
has no more fitted constants than the law, and is as close to the noiseless law on fresh rows as a
fifth of the noise (1e-6 of its spread without noise).
"""

import argparse
import math
import time
import warnings

import numpy as np
import scipy.special

import polyfunc
from polyfunc.fitting.evaluation import evaluate, jacobian
from polyfunc.language import standard
from polyfunc.language.program import Call, Column, Parameter, Product, Threshold

ROWS = 500


@polyfunc.primitive
def front(x: float, centre: float, width: float) -> float:
    return math.erf((x - centre) / width)


@polyfunc.primitive
def bessel(x: float) -> float:
    return scipy.special.j0(x)


@polyfunc.primitive
def zigzag(t: float, period: float) -> float:
    return abs(t / period - math.floor(t / period) - 0.5)


@polyfunc.primitive
def lambert(x: float) -> float:
    w = math.log1p(x)
    for _ in range(8):
        w -= (w - x * math.exp(-w)) / (w + 1)
    return w


@polyfunc.primitive(constants="e", domain=lambda m, e: 0 <= e < 0.9)
def anomaly(m: float, e: float) -> float:
    angle = m
    for _ in range(8):
        angle -= (angle - e * math.sin(angle) - m) / (1 - e * math.cos(angle))
    return angle


# The primitive, the law of one row, and a range for each constant.
LAWS = [
    (front, lambda x, y, z, a, b, c: a * y * front(x, b, c), [(1, 9), (1.5, 4), (0.4, 1.5)]),
    (bessel, lambda x, y, z, a, b, c: a * bessel(b * x) + c * y, [(2, 9), (1, 6), (0.2, 0.9)]),
    (zigzag, lambda x, y, z, a, b: a * y * zigzag(x, b) / z, [(1, 9), (0.6, 2.5)]),
    (lambert, lambda x, y, z, a, b: a * z * lambert(b * x / y), [(1, 9), (0.5, 4)]),
    (anomaly, lambda x, y, z, a, e: a * anomaly(x, e) / y, [(1, 9), (0.2, 0.8)]),
]


def is_found(primitive, law, ranges, noise, seed):
    rng = np.random.default_rng(seed)
    constants = [rng.uniform(*bounds) for bounds in ranges]
    X, fresh = rng.uniform(0.5, 5, (2, ROWS, 3))
    clean, truth = (np.array([law(*row, *constants) for row in rows]) for rows in (X, fresh))
    y = clean + noise * clean.std() * rng.normal(size=ROWS)
    model = polyfunc.SymbolicRegressor(primitives=[primitive], random_state=seed).fit(X, y)
    fitted = sum(isinstance(node, Parameter | Threshold) for node in model.program_.nodes())
    error = np.sqrt(np.mean((model.predict(fresh) - truth) ** 2)) / truth.std()
    text = model.to_text()
    found = primitive.name in text and fitted <= len(ranges) and error < max(noise / 5, 1e-6)
    if not found:
        print(f"  missed {primitive.name}, noise {noise}, seed {seed}: {text}")
    return found


def recovery(seeds):
    print("law        noise  found  slowest fit (s of CPU)")
    for primitive, law, ranges in LAWS:
        for noise in (0.0, 0.01):
            found, slowest = 0, 0.0
            for seed in seeds:
                started = time.process_time()
                found += is_found(primitive, law, ranges, noise, seed)
                slowest = max(slowest, time.process_time() - started)
            print(f"{primitive.name:10} {noise:5.0%}  {found:2}/{len(seeds)}  {slowest:5.1f}")


def own_exp(x: float) -> float:
    return math.exp(x)


def own_sin(x: float) -> float:
    return np.sin(x)


def own_log(x: float) -> float:
    return math.log(x)


def own_tanh(x: float) -> float:
    return math.tanh(x)


def own_abs(x: float) -> float:
    return x if x > 0 else -x


def nanoseconds(primitive):
    """For each row: the values of f(c*x), and then its slopes."""
    rows = np.random.default_rng(0).uniform(0.5, 5, (1, 50_000))
    program = Call(primitive, (Product((Parameter(1.1), Column(0, "x"))),))

    def least(run):
        times = []
        for _ in range(100):
            started = time.process_time()
            run()
            times.append(time.process_time() - started)
        return min(times) / rows.size * 1e9

    return least(lambda: evaluate(program, rows)), least(lambda: jacobian(program, rows, rows[0]))


def speed():
    print("function   ns a row: standard, own, ratio | the same with slopes")
    built_in = (standard.exp, standard.sin, standard.log, standard.tanh, standard.absolute)
    for theirs, own in zip(built_in, (own_exp, own_sin, own_log, own_tanh, own_abs), strict=True):
        pairs = zip(nanoseconds(theirs), nanoseconds(polyfunc.primitive(own)), strict=True)
        print(f"{theirs.name:10}", " | ".join(f"{a:5.2f} {b:5.2f} {b / a:4.2f}" for a, b in pairs))
    print("bessel, in Python: {:.0f} | {:.0f}".format(*nanoseconds(bessel)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", choices=["speed", "recovery"])
    args = parser.parse_args()
    warnings.simplefilter("ignore", polyfunc.SlowPrimitiveWarning)
    if args.only != "recovery":
        speed()
    if args.only != "speed":
        recovery(range(args.first_seed, args.first_seed + args.seeds))


if __name__ == "__main__":
    main()
