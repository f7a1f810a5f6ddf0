"""Generated people, normalised by their exact landmarks, for tests of recognizers."""

from functools import cache

import numpy as np

from yawbench import Alignment, Stack, load_dataset
from yawbench_plugins.basic.geometry import Similarity


@cache
def portraits(people=6, yaw=0):
    """Each person's frontal gallery views, and the views of another photograph at `yaw`."""
    protocol = load_dataset("generated", people=people, yaws=[yaw]).protocols["frontal"]
    return [list(map(views, samples)) for samples in (protocol.gallery, protocol.probes)]


def views(sample):
    return Similarity().normalize(sample.source.load(), Alignment(sample.labels.landmarks, sample.labels.pose))


def scores(recognizer, gallery, probes):
    """Scores (probes, gallery), with one photograph enrolled for each person."""
    templates = Stack.of([recognizer.enrol([features]) for features in recognizer.extract(gallery)])
    return recognizer.score(Stack.of(recognizer.extract(probes)), templates)


def rank1(matrix):
    return np.mean(matrix.argmax(axis=1) == np.arange(len(matrix)))
