"""Additive models: sums of short terms on a link, for tables that have no law and for classes."""
