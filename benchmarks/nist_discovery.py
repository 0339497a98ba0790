"""Without being told it, does a search find the form that NIST certifies, or one as good?

    python nist_discovery.py DATA [--seconds 10]

A formula counts if it has the certified form, or is no longer and has no worse an AICc. Both are
fitted by least squares to all the rows. It has the certified form if it has as many constants and
the same sum of squares, however it is spelled. Lengths are nodes in the search's canonical form.
The summary counts the chosen formulas, and then any on the front or among the rivals.
"""

import argparse
import json
import math
import warnings
from pathlib import Path

import numpy as np
from nist import read_nonlinear

from polyfunc import SymbolicRegressor, fit_formula
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import canonical_form
from polyfunc.stats.constants import Constants


def measures(program, sample):
    """Its size, its constants, and its AICc."""
    rows, count = len(sample), len(Constants(program))
    loss = max(Fitter().fit([program], sample)[0].loss, 1e-20)  # below this, errors are rounding
    penalty = 2 * (count + 1) * rows / max(rows - count - 2, 1e-9)
    return canonical_form(program).size, count, round(rows * math.log(loss) + penalty, 2)


def counts(ours, theirs):
    is_same = ours[1] == theirs[1] and abs(ours[2] - theirs[2]) < 0.02
    return is_same or (ours[0] <= theirs[0] and ours[2] <= theirs[2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    chosen, listed = [], []
    for path in sorted((args.data / "nist").glob("*.dat")):
        problem = read_nonlinear(path)
        start = problem.constants["value"].to_dict()
        certified = fit_formula(problem.formula, problem.X, problem.y, start=start)
        found = SymbolicRegressor(time_limit=args.seconds).fit(problem.X, problem.y)
        sample = Sample(
            found.schema_.encode(problem.X), problem.y.to_numpy(copy=True), np.ones(len(problem.y))
        )
        theirs, ours = (measures(model.program_, sample) for model in (certified, found))
        others = (*found.result_.front, *found.result_.rivals)
        chosen.append(counts(ours, theirs))
        listed.append(any(counts(measures(o.estimate.program, sample), theirs) for o in others))
        facts = {"counts": chosen[-1], "ours": ours, "certified": theirs, "text": found.to_text()}
        print(path.stem, json.dumps(facts), flush=True)
    print(f"chosen {sum(chosen)}, listed {sum(listed)}, of {len(chosen)}")


if __name__ == "__main__":
    main()
