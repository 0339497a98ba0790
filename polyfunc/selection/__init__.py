"""How one formula is preferred to another: the criterion, and the reference model."""
