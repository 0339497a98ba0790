"""Draw a short curve with its rivals and their band: puromycin_rivals.py [picture.png]"""

import sys

import pandas as pd

from polyfunc import SymbolicRegressor

# Treloar's (1974) rates of an enzyme's reaction in cells treated with puromycin, as R has them.
X = pd.DataFrame({"conc": [0.02, 0.02, 0.06, 0.06, 0.11, 0.11, 0.22, 0.22, 0.56, 0.56, 1.1, 1.1]})
rate = pd.Series([76, 47, 97, 107, 123, 139, 159, 152, 191, 201, 207, 200], name="rate")

model = SymbolicRegressor().fit(X, rate)
print(model.summary(), end="\n\n")
print("Measure next at:", model.suggest(3, ranges={"conc": (0.005, 5)})["conc"].tolist())

figure = model.plot("fit", X, rate)
figure.set_size_inches(7.6, 4.2)
(axes,) = figure.axes
axes.set(xlabel="concentration (ppm)", ylabel="rate (counts/min²)")
axes.xaxis.set_major_formatter("{x:g}")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "rivals.png", dpi=140)
