"""The scikit-learn estimators: thin layers over the search, the statistics and the exports."""
