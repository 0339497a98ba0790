"""What does polyfunc make of published tables that no engine had solved?

    python open_problems.py FOLDER [--seconds 60] [--only NAME,NAME]

FOLDER has NAME_train.csv and NAME_test_ood.csv, or NAME.csv alone. The error is the mean square on
the out-of-domain rows, or else on the training rows, over the target's variance there. Whether a
formula is the law is for the reader to see.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from polyfunc import SymbolicRegressor


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--only", type=lambda names: names.split(","), metavar="NAMES")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for path in sorted(args.folder.glob("*.csv")):
        name = path.stem.removesuffix("_train")
        if name.endswith("_test_ood") or (args.only and name not in args.only):
            continue
        train, beyond = pd.read_csv(path), path.with_stem(f"{name}_test_ood")
        test = pd.read_csv(beyond) if beyond.exists() else train
        start = time.perf_counter()
        model = SymbolicRegressor(time_limit=args.seconds)
        model.fit(train.drop(columns="target"), train.target)
        seconds = time.perf_counter() - start
        errors = model.predict(test.drop(columns="target")) - test.target.to_numpy()
        print(
            f"{name}: error {np.mean(errors**2) / test.target.var(ddof=0):.2g},"
            f" size {model.program_.size}, {seconds:.0f} s\n    {model.to_text()}",
            flush=True,
        )


if __name__ == "__main__":
    main()
