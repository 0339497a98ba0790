"""Does the search recover laws of series and vectors? And how does it do on real series?

    python structured.py [--seconds 10] [--seeds 3] [--noise 0 0.01] [--data FOLDER] [LAW...]

Each law is generated afresh, with random constants, for each seed. Noise is Gaussian, NOISE times
the root mean square of the target (for predator and prey, of both trajectories). A law counts as
recovered when the chosen formula has its form, which a pattern with its numbers blanked out
describes, and predicts clean new data to within the noise.
"""

import argparse
import re
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

from polyfunc import SymbolicRegressor

ROWS = 400


def newton(draw, rng):
    time = np.cumsum(rng.uniform(0.05, 0.15, ROWS))
    position = np.sin(draw[0] * 3 * time) + np.cos((1 + draw[1]) * 2 * time)
    mass = rng.uniform(1, 5, ROWS)
    velocity = np.r_[0, np.diff(position) / np.diff(time)]
    force = mass * np.r_[0, 0, np.diff(velocity)[1:] / np.diff(time)[1:]]
    X = pd.DataFrame({"time": time, "mass": mass, "x": position})
    return X, force, {"order_by": "time"}, r"(c\*)?mass\*rate\(rate\(x\)\)"


def logistic_map(draw, rng):
    values = [rng.uniform(0.2, 0.8)]
    for _ in range(ROWS - 1):
        values.append((3.7 + 0.29 * draw[0]) * values[-1] * (1 - values[-1]))
    form = (
        r"c\*lag\(y, c\)\*\(c - (c\*)?lag\(y, c\)\)|-?c\*lag\(y, c\)\*\(lag\(y, c\) - c\)"
        r"|c - c\*\(lag\(y, c\) - c\)\*\*c"
    )
    return (
        pd.DataFrame({"t": np.arange(ROWS)}),
        np.array(values),
        {"order_by": "t", "target_lags": 1},
        form,
    )


def smoothing(draw, rng):
    X = pd.DataFrame({"t": np.arange(ROWS), "x": rng.normal(1, 1, ROWS)})
    y = X.x.ewm(alpha=0.05 + 0.5 * draw[0], adjust=False).mean().to_numpy()
    return (
        X,
        y,
        {"order_by": "t"},
        r"(c\*)?\(s\[t\] where s\[t\] = s\[t-c\] \+ c\*\(x - s\[t-c\]\), starting at x\)",
    )


def _trajectories(draw, rng):
    a, b, c, d = 0.6 + draw * [0.8, 0.5, 0.8, 0.5]
    time = np.linspace(0, 20, ROWS)

    def slopes(_, z):
        return [a * z[0] - b * z[0] * z[1], d * z[0] * z[1] - c * z[1]]

    start = np.array([c / d, a / b]) * [rng.uniform(2, 3), 1]
    states = solve_ivp(slopes, (0, 20), start, t_eval=time, rtol=1e-11, atol=1e-11).y
    return pd.DataFrame({"t": time, "prey": states[0], "predator": states[1]}), slopes(0, states)


def _population(name, index):
    def law(draw, rng):
        X, rates = _trajectories(draw, rng)
        form = rf"(c\*)?{name} - (c\*)?prey\*predator|(c\*)?prey\*predator - (c\*)?{name}"
        return X, rates[index], {"order_by": "t", "derivative": True, "target": name}, form

    return law


def _vector(rng, low=-2.0, length=12, name="v"):
    return pd.DataFrame(rng.uniform(low, 2, (ROWS, length))).add_prefix(name)


def weighted_squares(draw, rng):
    v, w = _vector(rng), _vector(rng, 0.1, name="w")
    y = (1 + 3 * draw[0]) * (w.to_numpy() * v.to_numpy() ** 2).sum(axis=1)
    vectors = {"v": list(v), "w": list(w)}
    return (
        v.join(w),
        y,
        {"vectors": vectors},
        r"c\*sum\((w\[i\]\*v\[i\]\*\*c|v\[i\]\*\*c\*w\[i\]) for i from c to c\)",
    )


def total_variation(draw, rng):
    v = _vector(rng)
    y = (1 + draw[0]) * np.abs(np.diff(v, axis=1)).sum(axis=1)
    return (
        v,
        y,
        {"vectors": {"v": list(v)}},
        r"c\*sum\(abs\(v\[i(-c)?\] - v\[i(-c)?\]\) for i from c to c\)",
    )


def count_above(draw, rng):
    v = _vector(rng)
    y = (v > 2 * draw[0] - 1).sum(axis=1).to_numpy(float)
    return v, y, {"vectors": {"v": list(v)}}, r"(c\*)?count\(v\[i\] > -?c for i from c to c\)"


def steps_until(draw, rng):
    v = _vector(rng, 0.0, 20)
    y = 1.0 + (v.cumsum(axis=1) <= 4 + 6 * draw[0]).sum(axis=1).to_numpy()
    return (
        v,
        y,
        {"vectors": {"v": list(v)}},
        r"(c\*)?steps_until\(running sum of v\[i\] > c for i from c to c\)",
    )


LAWS = {
    law.__name__: law
    for law in (
        newton,
        logistic_map,
        smoothing,
        weighted_squares,
        total_variation,
        count_above,
        steps_until,
    )
} | {"prey": _population("prey", 0), "predator": _population("predator", 1)}


def trial(law, seed, noise, **budget):
    """Whether the law is recovered, and the chosen formula."""
    rng = np.random.default_rng(seed)
    draw = rng.random(4)
    X, y, options, form = law(draw, rng)
    target = options.pop("target", None)

    def noisy(values):
        return values + rng.normal(0, noise * np.sqrt(np.mean(values**2)), len(values))

    if target:
        X[["prey", "predator"]] = X[["prey", "predator"]].apply(noisy)
    model = SymbolicRegressor(random_state=seed, **options, **budget)
    model.fit(X, X[["prey", "predator"]] if target else noisy(y))
    model = model.models_[target] if target else model
    fresh, truth, *_ = law(draw, rng)
    errors = (model.predict(fresh, None if target else truth) - truth)[2:]
    # A fitted threshold can differ from the true one on a few new rows.
    is_close = np.quantile(np.abs(errors), 0.9) <= (5 * noise + 1e-4) * np.sqrt(np.mean(truth**2))
    blanked = re.sub(r"(?<![\w.])\d[\d.]*(e-?\d+)?", "c", model.to_text())
    return bool(is_close and re.fullmatch(form, blanked)), model.to_text()


def sunspots(folder, seconds, lags):
    """One-step forecasts of 1921-1988 from a fit to 1700-1920, beside AR(2)."""
    table = pd.read_csv(folder / "series" / "sunspots.csv")
    X, y, later = table[["year"]], table.target.rename("spots"), (table.year > 1920).to_numpy()
    model = SymbolicRegressor(order_by="year", target_lags=lags, time_limit=seconds)
    predicted = model.fit(X[~later], y[~later]).predict(X, y)
    design = np.column_stack([np.ones(len(y)), y.shift(1), y.shift(2)])
    linear = design @ np.linalg.lstsq(design[~later][2:], y[~later][2:])[0]
    errors = [np.sqrt(np.mean((each - y)[later] ** 2)) for each in (predicted, linear)]
    print(f"sunspots, {lags} lags: RMSE {errors[0]:.2f}, AR(2) {errors[1]:.2f}: {model.to_text()}")


def theophylline(folder, seconds):
    table = pd.read_csv(folder / "series" / "theophylline.csv")
    model = SymbolicRegressor(order_by="time", group_by="subject", time_limit=seconds)
    model.fit(table.drop(columns="target"), table.target)
    print(f"theophylline: R2 {model.estimate_.r2:.3f}: {model.to_text()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laws", nargs="*", default=list(LAWS))
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--noise", type=float, nargs="+", default=[0, 0.01])
    parser.add_argument("--data", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds, recovered = range(args.first_seed, args.first_seed + args.seeds), []
    for name, noise, seed in ((n, e, s) for n in args.laws for e in args.noise for s in seeds):
        start = time.perf_counter()
        found, formula = trial(LAWS[name], seed, noise, time_limit=args.seconds)
        recovered.append(found)
        seconds = time.perf_counter() - start
        print(
            f"{name}, noise {noise}, seed {seed}: {found}, {seconds:.1f} s, {formula}", flush=True
        )
    print(f"recovered {sum(recovered)} of {len(recovered)}")
    if args.data:
        for lags in (2, 3, 9):
            sunspots(args.data, args.seconds, lags)
        theophylline(args.data, args.seconds)


if __name__ == "__main__":
    main()
