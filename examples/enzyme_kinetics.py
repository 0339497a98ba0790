"""Is the formula real? Fit a textbook law to noisy rates, then let the search find it unaided."""

import numpy as np
import pandas as pd

from polyfunc import SymbolicRegressor, fit_formula, permutation_test


def main() -> None:
    # Simulated measurements. The rate saturates with the substrate, and ignores the humidity.
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"substrate": np.geomspace(0.02, 2, 60), "humidity": rng.uniform(30, 70, 60)})
    sigma = 5.0
    rate = pd.Series(rng.normal(212 * X.substrate / (0.13 + X.substrate), sigma), name="rate")

    law = fit_formula("Vmax*substrate/(Km + substrate)", X, rate, sigma=sigma)
    print(law.summary(), end="\n\n")
    print("Where the next measurements will fall:")
    print(law.prediction_interval(X.iloc[::20]).round(1), end="\n\n")

    found = SymbolicRegressor(effort=0.2).fit(X, rate)
    permutation_test(found, X, rate, n_permutations=19, effort=0.03, n_jobs=1)
    print(found.summary(), end="\n\n")
    print("How often each term comes back on half of the rows:")
    print(found.stability(X, rate, n_resamples=5))


if __name__ == "__main__":
    main()
