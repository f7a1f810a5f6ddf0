"""The universal mosaic, and refining a face's mapping parameters against it (§5.3)."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from yawbench import Floats, Image, Mask
from yawbench.toolkit.lighting import blur
from yawbench.toolkit.transforms import Affine, grey
from yawbench.toolkit.warps import sample
from yawbench_plugins.yang.mapping.ellipsoid import Mapping, cell_centres, on_sphere
from yawbench_plugins.yang.mapping.placement import FaceCrop

_STRIDE = 4
_UNIT, _SIDE = 48, 112
"""The pixels to a head's unit, and the size, of the small picture that the refinement samples."""
_MIN_FACING = 0.35
_MIN_PIXELS = 50
_STEPS = 6
_SPREADS = np.array([0.03, 0.03, 0.04, 6.0, 5.0, 3.0])
"""How far each parameter is expected to be off: the centre in head units, the scale as a share, and degrees."""
_TRUST = 40.0
"""How many independent measurements a map is worth against those expectations."""


@dataclass(frozen=True, eq=False)
class Shading:
    """A face's grey levels less their local mean, so that neither skin tone nor side light moves the fit."""

    pixels: Floats
    transform: Affine

    @classmethod
    def of(cls, image: Image, mapping: Mapping) -> Self:
        zoom = _UNIT / mapping.scale
        transform = Affine.similarity(zoom, shift=_SIDE / 2 - zoom * mapping.parameters[:2])
        small = transform.warp(grey(image), (_SIDE, _SIDE))
        return cls(blur(small, 1.0) - blur(small, 5.0), transform)

    def texture(self, mapping: Mapping, mask: Mask) -> Floats:
        """The coarse map's values under `mask`, with mean 0 and variance 1."""
        values = sample(self.pixels, self.transform(mapping.project(coarse_grid()[mask]))[None])[0]
        return np.asarray((values - values.mean()) / (values.std() + 1e-3))


@cache
def coarse_grid() -> Floats:
    """The unit sphere's points for a map of a quarter of the size."""
    return on_sphere(cell_centres(_STRIDE))


def well_seen(mapping: Mapping, crop: FaceCrop | None) -> Mask | None:
    """The coarse map's pixels that are far enough from the outline to show the face, or None if too few are."""
    mask = mapping.facing(coarse_grid()) > _MIN_FACING
    if crop is not None:
        mask &= crop.contains(mapping.project(coarse_grid()))
    return mask if mask.sum() >= _MIN_PIXELS else None


def refine(shading: Shading, mapping: Mapping, crop: FaceCrop | None, mosaic: Floats) -> Mapping:
    """Gauss-Newton steps on the masked difference from `mosaic`, a coarse map."""
    mask = well_seen(mapping, crop)
    if mask is None:
        return mapping
    spreads = _SPREADS * [mapping.scale, mapping.scale, 1, 1, 1, 1]
    target = (mosaic[mask] - mosaic[mask].mean()) / (mosaic[mask].std() + 1e-6)
    offsets, weight = np.zeros(6), _TRUST / len(target)

    def moved(by: Floats) -> Mapping:
        return replace(mapping, parameters=mapping.parameters + by * spreads)

    for _ in range(_STEPS):
        texture = shading.texture(moved(offsets), mask)
        slopes = np.array([shading.texture(moved(offsets + 0.2 * axis), mask) - texture for axis in np.eye(6)]) / 0.2
        pull = weight * slopes @ (target - texture) - offsets
        offsets += 1.5 * np.linalg.solve(weight * slopes @ slopes.T + np.eye(6), pull)
    return moved(offsets)
