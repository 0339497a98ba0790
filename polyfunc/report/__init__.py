"""Plots, typeset equations and the HTML report."""
