"""The recognizer that drives an outside program."""
