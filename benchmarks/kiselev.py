"""Table 1 of Kiselev, Ananyan and Arseniev (1997), rerun: accuracy and complexity on five tables.

    python kiselev.py FOLDER [--splits 10] [--methods LIN PA auto CART]

The paper's own splits are not public, so these are the stratified ones of tables.py, at the
paper's training sizes. Accuracy is the mean over splits, and complexity the median. polyfunc runs
on its default budget of work, so the figures do not depend on the machine's speed.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from tables import PAPER_ROWS, classify

from polyfunc import SymbolicClassifier

METHODS = {"LIN": "linear", "PA": "search", "auto": "auto", "CART": None}

# The paper's test accuracy and complexity, in the order of PAPER_ROWS.
PAPER = {
    "LIN": [(0.94, 9), (0.79, 7), (0.91, 13), (0.95, 8), (0.79, 74)],
    "PA": [(0.87, 5), (0.73, 7), (0.875, 8), (0.95, 25), (0.82, 46)],
    "CART": [(0.94, 10), (0.65, 6), (0.85, 10), (0.94, 10), (0.68, 22)],
}


def run(method, X, y, rows, seed):
    """Training accuracy, test accuracy and complexity on one split."""
    train, test, y_train, y_test = train_test_split(
        X, y, train_size=rows, random_state=seed, stratify=y
    )
    both = pd.concat([train, test])
    if METHODS[method] is None:
        predicted, complexity = classify("cart", train, y_train, both, None, seed)
    else:
        model = SymbolicClassifier(method=METHODS[method], random_state=seed).fit(train, y_train)
        predicted, complexity = model.predict(both), model.complexity_
    return np.mean(predicted[:rows] == y_train), np.mean(predicted[rows:] == y_test), complexity


def measure(folder, name, method, splits):
    table = pd.read_csv(folder / f"{name}.csv")
    X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
    runs = np.array([run(method, X, y, PAPER_ROWS[name], seed) for seed in range(splits)])
    paper = PAPER[method][list(PAPER_ROWS).index(name)] if method in PAPER else (np.nan, np.nan)
    values = (name, method, *runs[:, :2].mean(axis=0), np.median(runs[:, 2]), *paper)
    names = ("table", "method", "training", "test", "complexity", "paper test", "paper complexity")
    return dict(zip(names, values, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    results = pd.DataFrame(
        measure(args.folder, name, method, args.splits)
        for name in PAPER_ROWS
        for method in args.methods
    )
    print(results.round(3).to_string(index=False, na_rep="-"))
    for method, own in results.groupby("method", sort=False):
        accuracy, complexity = own["test"].mean(), own["complexity"].median()
        print(f"{method}: mean test accuracy {accuracy:.4f}, median complexity {complexity:g}")


if __name__ == "__main__":
    main()
