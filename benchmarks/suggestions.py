"""Does measuring where `suggest` says reach a law with fewer rows than measuring at random?

    python suggestions.py [TABLE.csv] [--effort 0.1] [--noise 0.01] [--seeds 2]

A trial starts from 10 random rows of one of the table's short laws of one or two inputs. Each arm
then adds rows within the law's own ranges, and searches afresh, until the judge of laws.py calls
the chosen formula exact. Noise is Gaussian, with a deviation of NOISE times the law's root mean
square, and both arms get the same draws of it. An arm that never gets there counts as having
needed all the rows that it was allowed. Trials in which neither arm does are counted apart.
"""

import argparse
import time
import warnings
import zlib
from pathlib import Path

import numpy as np
from laws import EXACT, judge, read_laws, size

from polyfunc import SymbolicRegressor

FIRST_ROWS = 10
ADDED_ROWS = (2, 4, 6, 9, 12, 16, 22, 30, 40)  # in all, at each search
MOST_INPUTS, LARGEST_LAW = 2, 7


def suggested(model, law, count, rng):
    ranges = {place: (float(spec[1]), float(spec[2])) for place, spec in enumerate(law.ranges)}
    return model.suggest(count, ranges).to_numpy()


def at_random(model, law, count, rng):
    return law.sample(count, rng)[0]


def trial(law, seed, args):
    """The added rows that each arm needs, or inf."""
    rng = np.random.default_rng([seed, zlib.crc32(law.name.encode())])
    deviation = args.noise * np.sqrt(np.mean(law.sample(1000, rng)[1] ** 2))
    errors = rng.normal(0, deviation, FIRST_ROWS + ADDED_ROWS[-1])

    def search(X):
        y = law.evaluate(*X.T) + errors[: len(X)]
        model = SymbolicRegressor(effort=args.effort, random_state=seed).fit(X, y)
        return model, judge(str(model.to_sympy()), law, args.noise) == EXACT

    def rows_needed(choose, model, X):
        for added in ADDED_ROWS:
            X = np.vstack([X, choose(model, law, FIRST_ROWS + added - len(X), rng)])
            model, is_exact = search(X)
            if is_exact:
                return added
        return np.inf

    X = law.sample(FIRST_ROWS, rng)[0]
    model, is_exact = search(X)
    return [0 if is_exact else rows_needed(arm, model, X) for arm in (suggested, at_random)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    textbook = Path(__file__).with_name("textbook") / "tuned.csv"
    parser.add_argument("table", type=Path, nargs="?", default=textbook)
    parser.add_argument("--effort", type=float, default=0.1)
    parser.add_argument("--noise", type=float, default=0.01)
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    trials = []
    for law in read_laws(args.table):
        is_short = len(law.ranges) <= MOST_INPUTS and size(law.formula) <= LARGEST_LAW
        for seed in range(args.seeds) if is_short else ():
            trials.append(rows := trial(law, seed, args))
            print(f"{law.name:20} {seed}  suggest {rows[0]:3}  random {rows[1]:3}", flush=True)
    fewest = np.min(trials, axis=1)
    telling = np.array(trials)[(fewest > 0) & np.isfinite(fewest)]
    print(
        f"{len(trials)} trials in {time.process_time():.0f} s: {np.sum(fewest == 0)} needed no more"
        f" rows, and in {np.isinf(fewest).sum()} neither arm reached the law."
    )
    if len(telling):
        reached, means = np.isfinite(telling).sum(axis=0), telling.clip(0, ADDED_ROWS[-1]).mean(0)
        print(
            f"Of the other {len(telling)}, suggest reached it in {reached[0]} and random choice in"
            f" {reached[1]}, with {means[0]:.1f} and {means[1]:.1f} added rows on average:"
            f" a ratio of {means[0] / means[1]:.2f}."
        )


if __name__ == "__main__":
    main()
