"""Programs meet data here: this package turns them into arrays and calls the kernels."""
