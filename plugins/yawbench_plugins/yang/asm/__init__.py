"""The active shape models of nine views (Yang §4.3 to §4.6)."""
