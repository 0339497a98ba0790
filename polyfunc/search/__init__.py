"""The search: a full search that fills the bank, and transformations of the best programs."""
