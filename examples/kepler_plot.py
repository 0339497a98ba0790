"""Find Kepler's third law in the planets' orbits, and draw it: kepler_plot.py [picture.png]"""

import sys

import pandas as pd

from polyfunc import SymbolicRegressor

planets = pd.read_csv("examples/planets.csv", index_col="name")
X, y = planets[["distance", "eccentricity"]], planets["period"]
model = SymbolicRegressor().fit(X, y)
print("period =", model.to_text())

figure = model.plot("fit", X, y)
figure.set_size_inches(6.4, 3.4)
figure.legends.clear()
(axes,) = figure.axes
for band in axes.collections[1:]:
    band.remove()  # they are thinner than the line for all but the innermost planets
for name, planet in planets.iterrows():
    place = planet["distance"], planet["period"]
    axes.annotate(name, place, (7, -9), textcoords="offset points", size=9, color="#5f6b7a")
law = rf"$\mathrm{{period}} = {model.to_latex()}$".replace(r"\frac{3}{2}", "3/2")
axes.text(0.04, 0.86, law, transform=axes.transAxes, size=15, color="#0072b2")
axes.set(xlabel="distance from the Sun (AU)", ylabel="period (days)", xlim=(0.3, 62))
axes.xaxis.set_major_formatter("{x:g}")
axes.yaxis.set_major_formatter("{x:,.0f}")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "kepler.png", dpi=160)
