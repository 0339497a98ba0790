"""What the rows say of the formulas found: errors, intervals, rivals and tests."""
