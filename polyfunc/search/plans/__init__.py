"""The kinds of local search. Each draws up its plans from what the archive then holds."""
