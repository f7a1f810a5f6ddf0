"""Derive the toolkit's 3D shape from AFLW2000's train split: python experiments/recipes/shape3d.py [AFLW2000]

It is a script because the shape belongs to no stage, and needs the depths that a dataset's labels leave out.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from yawbench import load_dataset
from yawbench.toolkit import shape3d

MODES = 20


def frontal_shape(sample):
    # The file's depth grows towards the camera.
    points = loadmat(sample.source.path.with_suffix(".mat"), variable_names=["pt3d_68"])["pt3d_68"].T * (1, 1, -1)
    return points @ shape3d.rotation(sample.labels.pose)


if __name__ == "__main__":
    samples = load_dataset(sys.argv[1] if sys.argv[1:] else "aflw2000", "train").samples
    out = Path(shape3d.__file__).with_suffix(".npz")
    np.savez(out, **shape3d.learn_shape(np.array([frontal_shape(sample) for sample in samples]), MODES))
    print(f"{out}: the mean and {MODES} modes of {len(samples)} faces")
