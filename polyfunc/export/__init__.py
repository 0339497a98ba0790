"""Whole models as words, NumPy code, SQL and LaTeX tables."""
