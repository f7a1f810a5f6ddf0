"""Model files: those that recipes train, and those that publishers offer."""
