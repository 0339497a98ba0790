"""A whole fit, from a posed problem to its result."""
