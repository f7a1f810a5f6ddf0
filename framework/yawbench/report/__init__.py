"""A result as people read it: in the terminal, as one HTML page, and as the files of `--out`."""
