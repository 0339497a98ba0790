"""The compiled path: arrays in, arrays out, and no kernel holds the GIL."""
