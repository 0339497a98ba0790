"""Teach the search a function that it lacks: the Airy pattern of light behind a round hole."""

import math

import numpy as np
import pandas as pd

import polyfunc


@polyfunc.primitive(latex=r"\operatorname{Airy}\left(#1\right)", domain=lambda x: abs(x) < 25)
def airy(x: float) -> float:
    """(2*J1(x)/x)**2, from the power series of the Bessel function."""
    term = total = 1.0
    for k in range(1, 45):
        term *= -x * x / (4 * k * (k + 1))
        total += term
    return total * total


def main() -> None:
    # Simulated measurements: angles in radians, lengths in nanometres.
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "angle": rng.uniform(0.001, 0.03, 300),
            "wavelength": rng.uniform(400, 700, 300),
            "power": rng.uniform(1, 5, 300),
        }
    )
    radius = 20_000
    phase = 2 * math.pi * radius * X.angle / X.wavelength
    light = pd.Series(rng.normal(0.83 * X.power * phase.map(airy), 0.01), name="light")

    for primitives in ([], [airy]):
        model = polyfunc.SymbolicRegressor(primitives=primitives, effort=0.3).fit(X, light)
        print(f"With {primitives or 'the standard functions'}:", model.to_text(), end="\n\n")
    print(model.summary())


if __name__ == "__main__":
    main()
