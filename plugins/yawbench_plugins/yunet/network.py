"""One pass of YuNet (Wu, Peng and Yu, 2023), and the decoding of its outputs."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from yawbench import Array, Floats, Image
from yawbench.toolkit.networks import Network

STRIDES = (8, 16, 32)


@dataclass(frozen=True, eq=False)
class Detections:
    """YuNet's own boxes, as `centres` and `sizes` (n, 2), with five `keypoints` (n, 5, 2) and `scores` (n,)."""

    centres: Floats
    sizes: Floats
    keypoints: Floats
    scores: Floats

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: Array) -> "Detections":
        return Detections(self.centres[chosen], self.sizes[chosen], self.keypoints[chosen], self.scores[chosen])

    def __add__(self, other: "Detections") -> "Detections":
        return Detections(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def mapped(self, scale: float | Floats, shift: float | Floats) -> "Detections":
        """The same faces after each point is scaled, then shifted."""
        return Detections(self.centres * scale + shift, self.sizes * scale, self.keypoints * scale + shift, self.scores)

    def overlaps(self, index: int) -> Floats:
        """The area (n,) that each box shares with box `index`, as a share of the smaller one's."""
        low, high = self.centres - self.sizes / 2, self.centres + self.sizes / 2
        shared = np.maximum(np.minimum(high, high[index]) - np.maximum(low, low[index]), 0).prod(axis=1)
        areas = self.sizes.prod(axis=1)
        shares: Floats = shared / np.minimum(areas, areas[index])
        return shares

    def distinct(self, priority: Floats) -> "Detections":
        """Of boxes that mostly cover one another, keep the one of highest `priority` (n,)."""
        left, kept = self[np.argsort(-priority, kind="stable")], []
        free = np.ones(len(left), bool)
        while free.any():
            kept.append(int(free.argmax()))
            free &= left.overlaps(kept[-1]) < 0.5
        return left[np.array(kept, int)]


class YuNetwork:
    """The network, at any input size."""

    def __init__(self, model: Path, provider: str) -> None:
        self.network = Network(model, provider)

    def __call__(self, image: Image, threshold: float) -> Detections:
        """Every candidate with at least that score, in the image's pixels and before any is suppressed."""
        height, width = image.shape[:2]
        padded = cv2.copyMakeBorder(image, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        return decode(self.network(padded.transpose(2, 0, 1)[None, ::-1]), padded.shape[1], threshold)


def decode(outputs: list[Array], width: int, threshold: float) -> Detections:
    """Read the twelve outputs (class, objectness, box and keypoints at three strides) for an input of that width."""
    parts = []
    for level, stride in enumerate(STRIDES):
        classes, objectness, boxes, keypoints = (output[0] for output in outputs[level::3])
        scores = np.sqrt(np.maximum(classes * objectness, 0))[:, 0]
        (found,) = np.nonzero(scores >= threshold)
        cells = np.stack(np.divmod(found, width // stride)[::-1], axis=1)
        centres, sizes = cells + boxes[found, :2], np.exp(boxes[found, 2:])
        points = cells[:, None] + keypoints[found].reshape(-1, 5, 2)
        parts.append((centres * stride, sizes * stride, points * stride, scores[found]))
    return Detections(*map(np.concatenate, zip(*parts, strict=True)))
