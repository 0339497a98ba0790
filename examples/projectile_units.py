"""How far does a projectile fly? The units of a noisy table point the search to its law."""

import numpy as np
import pandas as pd

from polyfunc import Constraints, SymbolicRegressor

UNITS = {"speed": "km/h", "angle": "degree", "gravity": "m/s**2", "mass": "kg", "reach": "m"}


def main() -> None:
    # Simulated throws on several planets, measured to 5%. The mass plays no part.
    rng = np.random.default_rng(0)
    ranges = {"speed": (40, 120), "angle": (5, 85), "gravity": (4, 12), "mass": (1, 8)}
    X = pd.DataFrame({name: rng.uniform(*span, 300) for name, span in ranges.items()})
    exact = (X.speed / 3.6) ** 2 * np.sin(2 * np.radians(X.angle)) / X.gravity
    reach = pd.Series(exact * rng.normal(1, 0.05, len(X)), name="reach")

    constraints = Constraints(dimensional_constants=False, sign="positive", increasing="speed")
    model = SymbolicRegressor(effort=0.3, units=UNITS, constraints=constraints)
    model.fit(X, reach, sigma=0.05 * reach)
    print("reach =", model.to_text(), end="\n\n")
    print("The constants only convert units, by 1/3.6**2 and 2*pi/180:")
    print(model.coefficients_[["value", "std_error", "unit"]])


if __name__ == "__main__":
    main()
