"""Least squares for one given formula, from no start to the last digit."""
