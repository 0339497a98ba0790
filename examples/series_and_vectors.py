"""Newton's second law from a trajectory, and the roughness of a waveform from its samples."""

import numpy as np
import pandas as pd

from polyfunc import SymbolicRegressor

rng = np.random.default_rng(0)

track = pd.DataFrame({"time": np.cumsum(rng.uniform(0.05, 0.15, 200))})
track["position"] = np.sin(track.time) + 0.5 * np.cos(2.3 * track.time)
track["mass"] = rng.uniform(1, 5, 200)
velocity = track.position.diff() / track.time.diff()
force = (track.mass * velocity.diff() / track.time.diff()).fillna(0).rename("force")
print(SymbolicRegressor(order_by="time").fit(track, force).summary())

waves = pd.DataFrame(rng.normal(size=(200, 10))).add_prefix("v")
roughness = 0.37 * waves.diff(axis=1).abs().sum(axis=1)
model = SymbolicRegressor(vectors={"signal": list(waves)}).fit(waves, roughness)
print(model.to_text())
print(model.to_latex())
