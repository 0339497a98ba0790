"""Dhar's (2008) three tables: training errors of least squares, and of constrained least squares.

    python dhar.py FOLDER

The folder holds ripley_train.csv, haberman.csv and parkinsons.csv. Dhar scaled the inputs to
[0, 1]; this solver does not depend on their scale, so they are used as they are.
"""

import argparse
import time
from pathlib import Path

import pandas as pd

from polyfunc import ConstrainedLeastSquaresClassifier

# For each table: its input columns, and Dhar's least-squares error, best CLS error and seconds.
TABLES = {
    "ripley_train": ([0, 1], 0.144, 0.124, 35.15),
    "haberman": ([0, 2], 0.2549, 0.22549, 40.819),
    "parkinsons": (list(range(15)), 0.17436, 0.076923, 533.3),
}


def measure(folder, name):
    inputs, least_squares, constrained, seconds = TABLES[name]
    table = pd.read_csv(folder / f"{name}.csv")
    X, y = table.iloc[:, inputs], table.iloc[:, -1]
    start = time.perf_counter()
    model = ConstrainedLeastSquaresClassifier().fit(X, y)
    return {
        "table": name,
        "least squares": model.least_squares_error_,
        "Dhar's least squares": least_squares,
        "CLS": 1 - model.score(X, y),
        "Dhar's CLS": constrained,
        "feasible": model.feasible_,
        "seconds": round(time.perf_counter() - start, 2),
        "Dhar's seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    ConstrainedLeastSquaresClassifier().fit([[0], [1], [2]], [0, 0, 1])  # compile first
    print(pd.DataFrame(measure(folder, name) for name in TABLES).to_string(index=False))


if __name__ == "__main__":
    main()
