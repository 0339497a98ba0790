"""The transformations that derive children from a fitted program."""
