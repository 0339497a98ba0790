"""Programs as text, LaTeX and sympy. Each derives from the program that predicts."""
