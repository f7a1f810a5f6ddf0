"""The contracts of the five stages, and the values that pass between them."""
