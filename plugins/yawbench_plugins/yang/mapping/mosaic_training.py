"""Learning the universal mosaic: the mean texture map of the training faces."""

import numpy as np

from yawbench import Alignment, Array, FaceFailure, TrainingRun, YawbenchError
from yawbench.toolkit.shape3d import fit_shape
from yawbench_plugins.yang.mapping.mosaic import SCALES, Shading, coarse_grid, well_seen
from yawbench_plugins.yang.mapping.placement import from_crop

_PRIOR_FACES = 5
"""A pixel seen in fewer faces than this takes the variance of the whole map."""


def universal_mosaic(run: TrainingRun) -> dict[str, Array]:
    """The `means` and `variances` (bands, rows, columns) of the labelled faces' maps and their mirror images."""
    moments = np.zeros((3, len(SCALES), *coarse_grid().shape[:2]))
    for sample in run.track(run.samples, "Mapping faces"):
        if landmarks := sample.labels.landmarks:
            try:
                mapping = from_crop(Alignment(landmarks, sample.labels.pose or fit_shape(landmarks).pose))
            except FaceFailure:
                continue
            shading, mask = Shading.of(sample.source.load(), mapping), well_seen(mapping)
            for band in range(len(SCALES) if mask.any() else 0):
                values = shading.texture(band, mapping, coarse_grid()[mask])[:, 0]
                moments[:, band, mask] += values ** np.arange(3)[:, None]
    counts, sums, squares = moments + moments[..., ::-1]
    if not squares.any():
        raise YawbenchError("Training the universal mosaic needs faces with landmarks.")
    means = sums / (counts + 1)
    overall = squares.sum(axis=(1, 2), keepdims=True) / counts.sum(axis=(1, 2), keepdims=True)
    variances = (squares - counts * means**2 + _PRIOR_FACES * overall) / (counts + _PRIOR_FACES)
    return {"means": means.astype(np.float32), "variances": variances.astype(np.float32)}
