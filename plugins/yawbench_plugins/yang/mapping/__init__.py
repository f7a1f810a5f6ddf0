"""Texture maps on an ellipsoid, and their comparison (Yang chapter 5)."""
