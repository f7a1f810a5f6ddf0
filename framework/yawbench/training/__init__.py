"""Training any stage that learns, from a recipe."""
