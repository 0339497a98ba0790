"""How sure a fit is: standard errors, intervals and tests."""
