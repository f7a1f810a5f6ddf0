"""Each of the first three stages against a dataset's labels."""
