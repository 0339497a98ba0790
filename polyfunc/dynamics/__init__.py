"""Systems of differential equations, found or given, fitted through their paths."""
