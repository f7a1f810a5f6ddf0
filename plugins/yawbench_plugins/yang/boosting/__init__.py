"""The boosted classifiers of five views (Yang §4.1 and §4.2)."""
