"""Learning the universal mosaic: the mean texture map of the training faces."""

import numpy as np

from yawbench import Alignment, FaceFailure, Floats, TrainingRun, YawbenchError
from yawbench.toolkit.shape3d import fit_shape
from yawbench_plugins.yang.mapping.mosaic import Shading, coarse_grid, refine, well_seen
from yawbench_plugins.yang.mapping.placement import from_crop


def universal_mosaic(run: TrainingRun, passes: int) -> Floats:
    """The mean coarse map, made symmetric. Each further pass first refines every face against the mean so far."""
    faces = []
    for sample in run.track(run.samples, "Mapping faces"):
        if landmarks := sample.labels.landmarks:
            try:
                mapping, crop = from_crop(Alignment(landmarks, sample.labels.pose or fit_shape(landmarks).pose))
            except FaceFailure:
                continue
            faces.append((Shading.of(sample.source.load(), mapping), mapping, crop))
    if not faces:
        raise YawbenchError("Training the universal mosaic needs faces with landmarks.")
    mosaic = np.zeros(coarse_grid().shape[:2])
    for done in range(passes):
        total, count = np.zeros_like(mosaic), np.zeros_like(mosaic)
        for shading, first, crop in faces:
            mapping = refine(shading, first, crop, mosaic) if done else first
            if (mask := well_seen(mapping, crop)) is not None:
                total[mask] += shading.texture(mapping, mask)
                count += mask
        mosaic = (total + total[:, ::-1]) / (count + count[:, ::-1] + 1)
    return mosaic.astype(np.float32)
