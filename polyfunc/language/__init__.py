"""Typed programs in canonical form, the primitives they call, and the rules they obey."""
