"""Find the rule that tells three cultivars of wine apart, and try it on wines it has not seen.

The data is the UCI wine table (Forina et al.), which ships with scikit-learn.
"""

from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

from polyfunc import SymbolicClassifier

wines = load_wine(as_frame=True)
cultivar = wines.target.map({0: "first", 1: "second", 2: "third"}).rename("cultivar")
X, X_new, y, y_new = train_test_split(wines.data, cultivar, stratify=cultivar, random_state=0)

model = SymbolicClassifier().fit(X, y)
print(model.summary())
print(f"\nAccuracy on {len(y_new)} new wines: {model.score(X_new, y_new):.3f}")
