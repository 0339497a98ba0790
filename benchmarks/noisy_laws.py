"""Does the right likelihood recover more laws than least squares, on the same noisy rows?

    python noisy_laws.py {poisson,student} TABLE.csv [--effort 1] [--loss auto squared]

TABLE is a table of laws, and the judge is that of laws.py. Each law gets 1,000 rows.
poisson: counts about the law, scaled to a mean of 5. Laws that are ever negative are left out.
student: Student's t with 2 degrees of freedom, scaled to 2% of the target's root mean square.
The error is the RMSE against the clean law on new rows, over its root mean square.
"""

import argparse
import json
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from laws import EXACT, ROWS, judge, read_laws

from polyfunc import SymbolicRegressor

MEAN_COUNT = 5
DEGREES, SCALE = 2, 0.02


def measure(law, noise, loss, effort):
    rng = np.random.default_rng(zlib.crc32(law.name.encode()))
    X, clean = law.training_rows(rng)
    unit = np.sqrt(np.mean(clean**2))
    if noise == "student":
        scale, y = 1.0, clean + SCALE * unit * rng.standard_t(DEGREES, len(clean))
    elif clean.min() >= 0:
        scale = MEAN_COUNT / clean.mean()
        y = rng.poisson(scale * clean)
    else:
        return None
    model = SymbolicRegressor(loss=loss, effort=effort).fit(X, y)
    new, truth = law.sample(ROWS, rng)
    error = np.sqrt(np.nanmean((model.predict(new) / scale - truth) ** 2)) / unit
    exact = judge(str(model.to_sympy() / scale), law, noise=1) == EXACT
    return {"law": law.name, "loss": loss, "exact": exact, "error": error, "text": model.to_text()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("noise", choices=["poisson", "student"])
    parser.add_argument("table", type=Path)
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--loss", nargs="+", default=["auto", "squared"])
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    results = []
    for law in read_laws(args.table):
        for loss in args.loss:
            if result := measure(law, args.noise, loss, args.effort):
                results.append(result)
                print(json.dumps(result), flush=True)
    for loss, own in pd.DataFrame(results).groupby("loss"):
        error = np.exp(np.log(own.error).mean())
        print(f"{loss}: exact {own.exact.sum()} of {len(own)}, geometric mean error {error:.4f}")


if __name__ == "__main__":
    main()
