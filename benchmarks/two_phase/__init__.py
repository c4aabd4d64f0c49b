"""Two-phase commit with no symmetry, for our engine and for other checkers."""
