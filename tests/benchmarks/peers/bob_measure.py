"""bob.measure on a .npz of genuine and impostor scores, or on a CSV file in bob's format."""

import csv
import json
import sys
import time
from pathlib import Path

import bob.measure
import numpy as np


def measure(impostor, genuine, points):
    """At its best: sorted once by NumPy, wherever it can be told so."""
    impostor, genuine = np.sort(impostor), np.sort(genuine)
    eer = bob.measure.eer(impostor, genuine, is_sorted=True)
    threshold = bob.measure.far_threshold(impostor, genuine, 0.001, is_sorted=True)
    bob.measure.roc(impostor, genuine, points)
    return {"eer": eer, "tar": 1 - bob.measure.farfrr(impostor, genuine, threshold)[1]}


def read(path):
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return arrays["impostor"].astype(float), arrays["genuine"].astype(float)
    with path.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["score"] != "nan"]
    same = np.array([row["probe_subject_id"] == row["bio_ref_subject_id"] for row in rows])
    scores = np.array([float(row["score"]) for row in rows])
    return scores[~same], scores[same]


impostor, genuine = read(Path(sys.argv[1]))
measure(impostor[:2000], genuine[:2000], 100)  # Numba compiles here, outside the timing.
seconds = {}
for points in (100, 2000):  # Its time grows with the ROC's points, of which its own default is 2,000.
    start = time.process_time()
    found = measure(impostor, genuine, points)
    seconds[points] = time.process_time() - start
print(json.dumps(found | {"seconds": seconds}))
