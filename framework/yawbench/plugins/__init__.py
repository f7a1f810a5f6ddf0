"""Finding plugins, and the hooks through which they offer stages, datasets and pipelines."""
