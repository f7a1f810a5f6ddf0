"""Public datasets in their publishers' layouts, with fixed splits."""
