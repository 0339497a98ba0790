"""Do the statistics mean what they say? Simulations in which the truth is known.

python benchmarks/calibration.py coverage    # 95% intervals of given formulas
python benchmarks/calibration.py fifths      # 95% prediction intervals under each kind of noise
python benchmarks/calibration.py optimism    # the same intervals after a search
python benchmarks/calibration.py noise       # how often pure noise gets a constant
python benchmarks/calibration.py shapes      # the same, for short and wide tables
python benchmarks/calibration.py p-values    # permutation tests of pure noise
python benchmarks/calibration.py series      # permutation tests of unrelated series
python benchmarks/calibration.py speed       # one default permutation test of 300 rows
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import signal, stats

from polyfunc import OutlierWarning, SymbolicRegressor, fit_formula, permutation_test
from polyfunc.language.program import columns_of

# The formula, its constants, and the true curve on 0.5 < x < 10.
CURVES = {
    "a + b*x": ({"a": 1.0, "b": 0.5}, lambda x: 1 + 0.5 * x),
    "a*(1 - exp(-b*x))": ({"a": 5.0, "b": 0.4}, lambda x: 5 * (1 - np.exp(-0.4 * x))),
    "a*x/(b + x)": ({"a": 6.0, "b": 2.0}, lambda x: 6 * x / (2 + x)),
}

# Curves on 0 < x < 1, whose values run from 2 to 110, and from 0.12 to 0.88.
AMOUNT = ("a*exp(b*x)", {"a": 2.0, "b": 4.0}, lambda x: 2 * np.exp(4 * x))
SHARE = ("1/(1 + exp(a - b*x))", {"a": 2.0, "b": 4.0}, lambda x: 1 / (1 + np.exp(2 - 4 * x)))
# The losses to fit with, and a draw about true values `m`. Only shares have `n` trials.
NOISES = {
    "even": (["auto", "squared"], lambda rng, m, n: rng.normal(m, 1.0)),
    "growing": (["auto"], lambda rng, m, n: rng.normal(m, 0.05 * np.hypot(m, 10))),
    "lognormal": (["auto", "relative"], lambda rng, m, n: m * rng.lognormal(0, 0.3, len(m))),
    "Student t": (["auto", "robust"], lambda rng, m, n: m + rng.standard_t(3, len(m))),
    "Poisson": (["auto", "poisson"], lambda rng, m, n: rng.poisson(m)),
    "negative binomial": (
        ["auto", "poisson"],
        lambda rng, m, n: rng.negative_binomial(5, 5 / (5 + m)),
    ),
    "binomial": (["binomial"], lambda rng, m, n: rng.binomial(n, m) / n),
    "gamma": (["auto", "gamma"], lambda rng, m, n: rng.gamma(5, m / 5)),
}


def covers(low: np.ndarray, high: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean((low <= truth) & (truth <= high)))


def coverage(trial: int) -> list[dict]:
    """40 rows. Uneven noise is 20 times larger at one end than at the other."""
    rng, results = np.random.default_rng(trial), []
    for formula, (truth, curve) in CURVES.items():
        x, new = rng.uniform(0.5, 10, 40), rng.uniform(0.5, 10, 1)
        for case, noise, options in (
            ("even noise", lambda x: 0.2 + 0 * x, {}),
            ("uneven, ignored", lambda x: 0.04 * x, {}),
            ("uneven, robust_errors", lambda x: 0.04 * x, {"robust_errors": True}),
            ("uneven, sigma", lambda x: 0.04 * x, {"sigma": 0.04 * x}),
        ):
            y, measured = rng.normal(curve(x), noise(x)), rng.normal(curve(new), noise(new))
            model = fit_formula(formula, x, y, start=truth, **options)
            table, mean = model.coefficients_, model.confidence_interval(new)
            single = model.prediction_interval(
                new, sigma=noise(new) if "sigma" in options else None
            )
            results.append(
                {"case": f"{case}: {formula}"}
                | {
                    name: covers(table.ci_low[name], table.ci_high[name], truth[name])
                    for name in truth
                }
                | {"curve": covers(mean.low, mean.high, curve(new))}
                | {"new row": covers(single.low, single.high, measured)}
            )
    return results


def fifths(trial: int) -> list[dict]:
    """Coverage of new rows in each fifth of the true values. One trial in 40 has a long table."""
    rng, results, new = np.random.default_rng(trial), [], np.linspace(0, 1, 5000)
    for rows in (100, 10_000) if trial % 40 == 0 else (100,):
        for kind, (losses, draw) in NOISES.items():
            formula, truth, curve = SHARE if kind == "binomial" else AMOUNT
            x = rng.uniform(0, 1, rows)
            trials, later = (
                rng.integers(10, 60, len(each)) if kind == "binomial" else None for each in (x, new)
            )
            y, measured = draw(rng, curve(x), trials), draw(rng, curve(new), later)
            for loss in losses:
                with warnings.catch_warnings(action="ignore", category=OutlierWarning):
                    model = fit_formula(formula, x, y, start=truth, loss=loss, sample_weight=trials)
                band = model.prediction_interval(new, sample_weight=later)
                parts = np.reshape([band.low, band.high, measured], (3, 5, -1))
                results.append(
                    {"case": f"{rows:6} rows, {kind}: {loss}"}
                    | {fifth + 1: covers(*parts[:, fifth]) for fifth in range(5)}
                )
    return results


def optimism(trial: int) -> list[dict]:
    """100 rows of five inputs. The true formula, given, is the yardstick for the search."""
    rng, results = np.random.default_rng(trial), []
    X, new = rng.uniform(0.5, 5, (100, 5)), rng.uniform(0.5, 5, (200, 5))
    clean, truth = (3.3 * rows[:, 0] / (1.7 + rows[:, 0]) + 0.23 * rows[:, 1] for rows in (X, new))
    for share in (0.01, 0.1, 0.5):
        noise = share * clean.std()
        y, measured = rng.normal(clean, noise), rng.normal(truth, noise)
        for how, model in (
            ("given", fit_formula("a*x0/(b + x0) + c*x1", X, y)),
            ("searched", SymbolicRegressor().fit(X, y)),
        ):
            mean, single = model.confidence_interval(new), model.prediction_interval(new)
            results.append(
                {
                    "case": f"noise {share:.0%}: {how}",
                    "curve": covers(mean.low, mean.high, truth),
                    "new row": covers(single.low, single.high, measured),
                    "real error of the curve": np.sqrt(np.mean((mean.value - truth) ** 2)) / noise,
                    "claimed": np.sqrt(np.mean(mean.std_error**2)) / noise,
                }
            )
    return results


def noise_table(trial: int) -> tuple[np.ndarray, np.ndarray, str]:
    """20 to 500 rows, 1 to 10 inputs, and a target that has nothing to do with them."""
    rng = np.random.default_rng(trial)
    rows, columns = int(np.exp(rng.uniform(np.log(20), np.log(500)))), rng.integers(1, 11)
    X = rng.uniform(1, 5, (rows, columns)) if trial % 2 else rng.normal(size=(rows, columns))
    kind = ("normal", "uniform", "exponential")[trial % 3]
    return X, getattr(rng, kind)(size=rows), kind


def noise(trial: int) -> list[dict]:
    X, y, kind = noise_table(trial)
    constant = {
        method: not columns_of(SymbolicRegressor(method=method).fit(X, y).program_)
        for method in ("search", "linear")
    }
    return [{"case": case} | constant for case in (kind, "all")]


SHAPES_OF_NOISE = [
    (5, 1),
    (8, 1),
    (12, 2),
    (15, 50),
    (25, 100),
    (30, 1),
    (30, 5),
    (100, 20),
    (100, 100),
    (300, 40),
    (1000, 5),
]


def shapes(trial: int) -> list[dict]:
    """Gaussian noise in tables of each shape, with the default budget."""
    rng, results = np.random.default_rng(trial), []
    for rows, columns in SHAPES_OF_NOISE:
        X = rng.uniform(1, 5, (rows, columns)) if trial % 2 else rng.normal(size=(rows, columns))
        program = SymbolicRegressor().fit(X, rng.normal(5 * (trial % 3), 1, rows)).program_
        results.append({"case": f"{rows:4} by {columns:3}", "constant": not columns_of(program)})
    return results


def p_value(trial: int, permutations: int, effort: float) -> float:
    X, y, _ = noise_table(trial)
    return permutation_test(
        SymbolicRegressor(), X, y, permutations, effort=effort, n_jobs=1, random_state=trial
    ).p_value


def series(trial: int) -> list[dict]:
    """Pairs of independent series of 150 rows, with 19 surrogates each."""
    rng, results = np.random.default_rng(trial), []
    for case, persistence in (("random walks", 1.0), ("AR(1)", rng.uniform(0.5, 0.95))):
        x, y = signal.lfilter([1], [1, -persistence], rng.normal(size=(2, 150)))
        table, model = pd.DataFrame({"t": np.arange(150), "x": x}), SymbolicRegressor(order_by="t")
        test = permutation_test(model, table, y, 19, effort=0.01, n_jobs=1, random_state=trial)
        results.append({"case": case, "significant": test.p_value <= 0.05, "p": test.p_value})
    return results


def report_p_values(p_values: np.ndarray, permutations: int) -> None:
    """They take only `permutations + 1` values, so they are compared with that discrete law."""
    ranks = np.rint(p_values * (permutations + 1)).astype(int) - 1
    possible = np.arange(permutations + 1)
    found, expected = (np.bincount(5 * r // len(possible), minlength=5) for r in (ranks, possible))
    fit = stats.chisquare(found, expected / len(possible) * len(ranks))
    print(f"p <= 0.05 on {np.mean(p_values <= 0.05):.1%}; mean {p_values.mean():.3f}")
    print(f"by fifths {found}; chi-squared test of uniformity: p = {fit.pvalue:.2f}")


def speed(jobs: int) -> None:
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (300, 5))
    began, cpu = time.perf_counter(), time.process_time()
    result = permutation_test(SymbolicRegressor(), X, rng.normal(X[:, 0] / X[:, 1]), n_jobs=jobs)
    print(f"{result} in {time.perf_counter() - began:.1f} s", end="")
    print(f" ({time.process_time() - cpu:.1f} s of CPU)" if jobs == 1 else "")


def main() -> None:
    studies = {
        "coverage": (coverage, 2000),
        "fifths": (fifths, 200),
        "optimism": (optimism, 40),
        "noise": (noise, 200),
        "shapes": (shapes, 40),
        "series": (series, 60),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=[*studies, "p-values", "speed"])
    parser.add_argument("--tables", type=int, help="how many to simulate")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--permutations", type=int, default=19, help="for p-values")
    parser.add_argument("--effort", type=float, default=0.1, help="for p-values")
    args = parser.parse_args()
    if args.study == "speed":
        speed(args.jobs)
    elif args.study == "p-values":
        trials = range(args.tables or 200)
        tests = (delayed(p_value)(trial, args.permutations, args.effort) for trial in trials)
        report_p_values(np.array(Parallel(args.jobs)(tests)), args.permutations)
    else:
        study, tables = studies[args.study]
        results = Parallel(args.jobs)(map(delayed(study), range(args.tables or tables)))
        frame = pd.DataFrame([row for rows in results for row in rows])
        print(frame.groupby("case").mean().round(3).to_string())


if __name__ == "__main__":
    main()
