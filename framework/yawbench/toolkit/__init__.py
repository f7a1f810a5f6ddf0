"""Building blocks that several methods need. Every module here is public."""
