"""What is fitted: the problem, the likelihoods of its noise, and fits under them."""
