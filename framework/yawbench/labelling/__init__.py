"""Labelling a dataset with an aligner, to train other stages on."""
