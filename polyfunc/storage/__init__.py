"""Models and checkpoints as versioned JSON. docs/saving.md describes the format."""
