"""Pipelines: five stages in a row, and the TOML that describes them."""
