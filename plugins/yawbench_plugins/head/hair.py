"""Hair, drawn by rule: a linear model of photographed hair gives only a blur."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from yawbench import Floats
from yawbench.toolkit.lighting import blur
from yawbench.toolkit.warps import sample
from yawbench_plugins.head.model import Mesh, ramp

# From black over brown to blond, in RGB.
_COLOURS = np.array([(24, 21, 21), (36, 29, 27), (58, 42, 33), (88, 60, 42), (122, 90, 60), (164, 132, 92)], float)
_AROUND = np.array([0, 22, 38, 50, 62, 71, 75, 83, 87, 108, 118, 128, 150, 180])  # Degrees from the nose.
_SHORT_HAIRLINE = np.array([-66, -66, -62, -42, -20, -8, 14, 16, -6, -4, 18, 52, 76, 80])  # y in millimetres.


@dataclass(frozen=True, eq=False)
class Hair:
    """`hairline` is y at each of `_AROUND`, `slant` tips it over the forehead, and `parting` is the x from which
    the strands fall. `thickness` is at the side and on top. Lengths are in millimetres."""

    colour: Floats
    hairline: Floats
    slant: float
    parting: float
    thickness: tuple[float, float]
    long: bool

    @classmethod
    def draw(cls, fairness: float, rng: np.random.Generator) -> Self:
        shade = rng.uniform() ** 1.3 * np.interp(fairness, [0.1, 0.6], [1.2, len(_COLOURS) - 1])
        colour = np.array([np.interp(shade, range(len(_COLOURS)), channel) for channel in _COLOURS.T])
        hairline = _SHORT_HAIRLINE + rng.uniform(-6, 12) * (_AROUND < 55) + rng.uniform(-8, 6) * (_AROUND == 38)
        hairline += rng.uniform(-12, 8) * (abs(_AROUND - 79) < 5)
        long = rng.uniform() < 0.35
        if long:
            length = rng.uniform(75, 150)
            hairline = np.interp(
                _AROUND, [0, 22, 40, 56, 70, 84, 95], [*(hairline[0] + (-3, 3, 17)), -20, 15, 60, length]
            )
        thickness = (rng.uniform(7, 12) if long else rng.uniform(2, 8), rng.uniform(4, 16))
        return cls(
            colour * rng.uniform(0.96, 1.04, 3), hairline, rng.normal(0, 0.1), rng.uniform(-35, 35), thickness, long
        )

    def depth(self, x: Floats, y: Floats, z: Floats) -> Floats:
        """How far places on the mean mesh lie above the hairline: negative on bare skin."""
        around = np.degrees(np.arctan2(np.abs(x), -z))
        return np.asarray(np.interp(around, _AROUND, self.hairline) - y + self.slant * x * ramp(around, 70, 40))

    def volume(self, mesh: Mesh, normals: Floats, rng: np.random.Generator) -> Floats:
        """The moves (n, 3) that lift the scalp of the mean `mesh` to the hair's surface."""
        x, y, z = mesh.vertices.T
        cover = ramp(self.depth(x, y, z), -2, 22) * ~mesh.ears
        waves = rng.normal(0, 0.07, (3, 8))
        tufts = 1 + 0.09 * np.sin(mesh.vertices @ waves + rng.uniform(0, 7, 8)).sum(axis=1)
        moves = normals * (cover * tufts * np.interp(y, [-90, -10], self.thickness[::-1]))[:, None]
        if self.long:
            # It hangs straight down from the widest part of the skull, over the ears.
            reach = np.maximum(np.hypot(x / 76, z / 92), 0.1)
            hang = np.maximum(1 / reach - 1, 0) * cover * ramp(y, -20, 10)
            moves += mesh.vertices * (1, 0, 1) * hang[:, None]
            moves[mesh.ears, 0] -= 0.25 * x[mesh.ears]
        return np.asarray(moves)

    def paint(self, texture: Floats, places: Floats, ears: Floats, rng: np.random.Generator) -> Floats:
        """The `texture` (h, w, 3) with hair on it. `places` (3, h, w) are its texels', and `ears` (h, w) is 1 on them."""
        x, y, z = places
        # Strands run out from a whorl, so they are stripes in the angle around it.
        across = np.arctan2(x - self.parting * ramp(z, 0, -60), (-45 if self.long else 25) - z * np.float32(1))
        flow = np.dstack([np.abs(across) * 80 + 260 * (across > 0), (y + 110) / 22])
        fine = sample(rng.standard_normal((20, 520), np.float32), flow)
        locks = sample(cv2.resize(rng.standard_normal((14, 90), np.float32), (520, 20)), flow)
        depth = self.depth(x, y, z) + 2.2 * fine + 1.8 * locks
        cover = blur(ramp(depth, -5, 5), 0.8) * (1 if self.long else 1 - ears)
        sheen = 0.35 * np.exp(-(((y + 72 + 6 * locks) / 18) ** 2))
        light = np.exp(0.17 * fine + 0.16 * locks + sheen - 0.15)
        shadowed = texture * (1 - 0.3 * blur(cover, 5))[..., None]
        return np.asarray(shadowed + cover[..., None] * (light[..., None] * self.colour.astype(np.float32) - shadowed))
