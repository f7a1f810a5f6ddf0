"""The face at a fixed size, as the pyramid that the search runs on (§4.5)."""

from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np

from yawbench import Box, Floats, Image
from yawbench.toolkit.transforms import Affine, grey
from yawbench_plugins.yang.asm.patches import gradient_channels

SIZE = 192
FACE = 120
"""The sides of the window and of the standard box in its middle, in pixels."""
LEVELS = 3
_EDGE_MARGIN = 0.1


@dataclass(frozen=True, eq=False)
class Window:
    """Grey `levels`, each half the size of the one before. `transform` leads from the photograph to the first."""

    levels: list[Floats]
    transform: Affine
    _channels: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def cut(cls, image: Image, box: Box, roll: float = 0.0) -> Self:
        return cls.through(image, Affine.crop(box, SIZE, (SIZE / FACE - 1) / 2, roll))

    @classmethod
    def through(cls, image: Image, transform: Affine) -> Self:
        levels = [transform.warp(grey(image), (SIZE, SIZE)).astype(np.float32)]
        while len(levels) < LEVELS:
            levels.append(np.asarray(cv2.pyrDown(levels[-1]), np.float32))
        return cls(levels, transform)

    def channels(self, level: int) -> Floats:
        if level not in self._channels:
            self._channels[level] = gradient_channels(self.levels[level])
        return self._channels[level]

    def face_edge(self, yaw: float) -> float:
        """Table 9: the column with the most Sobel energy, in the half of the face's window that it looks to."""
        low, high = (SIZE - FACE) // 2, (SIZE + FACE) // 2
        rows = self.levels[0][low:high]
        across, down = cv2.Sobel(rows, cv2.CV_32F, 1, 0), cv2.Sobel(rows, cv2.CV_32F, 0, 1)
        energy = np.sqrt(across**2 + down**2).sum(axis=0)
        first = low - int(_EDGE_MARGIN * FACE)
        half = slice(first, SIZE // 2) if yaw < 0 else slice(SIZE // 2, SIZE - first)
        return float(half.start + np.argmax(energy[half]))
