"""Photographing a figure: pose, light, background, lens and sensor."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from yawbench import Floats, Image, Pose
from yawbench.toolkit.raster import rasterise
from yawbench.toolkit.shape3d import rotation
from yawbench.toolkit.warps import sample
from yawbench_plugins.head.figure import Figure, Workshop
from yawbench_plugins.head.model import ramp
from yawbench_plugins.head.shots import Identity, Shot, load_head

_SHAPES_BEHIND = 9


def photograph(figure: Figure, shot: Shot, rng: np.random.Generator) -> Image:
    """The RGB picture (size, size, 3) of `shot`. `rng` decides the light, the background and the noise."""
    points, normals = _posed(figure, shot.pose)
    raster = rasterise(shot.project(points), figure.mesh.triangles, (shot.size, shot.size), cull=True)
    texture = _filtered(figure.texture, shot.scale)
    places = raster.interpolate(figure.mesh.texels((texture.shape[1], texture.shape[0])))
    light = raster.interpolate(_light(normals, shot.lighting, rng))
    picture = _background(shot.size, shot.clutter, rng)
    cv2.copyTo(cv2.multiply(sample(texture, places), light, dtype=cv2.CV_8U), raster.covered.view(np.uint8), picture)
    return _expose(picture, shot.noise, rng)


@lru_cache(maxsize=64)
def figure_of(model: Path, model_hash: str, identity: Identity) -> Figure:
    """The figure, kept for the person's other photographs."""
    workshop = _workshop(model, model_hash)
    return workshop.build(
        identity.person(workshop.head), identity.rng("figure"), identity.rng(f"day {identity.drift > 0}")
    )


@lru_cache(maxsize=2)
def _workshop(model: Path, model_hash: str) -> Workshop:
    return Workshop(load_head(model, model_hash))


def _posed(figure: Figure, pose: Pose) -> tuple[Floats, Floats]:
    """Turned vertices and normals (n, 3). The shoulders follow most of the yaw, and stay level."""
    pivot = np.array([0, 100, 10])
    head, body = rotation(pose), rotation(Pose(0.8 * pose.yaw))
    _, y, z = figure.mesh.vertices.T
    share = ramp(y + 0.4 * np.minimum(z, 0), 110, 175)[:, None]
    points = figure.vertices @ head.T + share * ((figure.vertices - pivot) @ (body - head).T)
    return points, figure.normals @ head.T + share * (figure.normals @ (body - head).T)


def _filtered(texture: Image, scale: float) -> Image:
    """The texture with no detail finer than a pixel at `scale` pixels a millimetre. A texel is about a millimetre."""
    if scale > 0.6:
        return texture
    return np.asarray(cv2.resize(texture, None, fx=scale / 0.6, fy=scale / 0.6, interpolation=cv2.INTER_AREA), np.uint8)


def _light(normals: Floats, strength: float, rng: np.random.Generator) -> Floats:
    """The RGB gain (n, 3) of each vertex: ambient light and one lamp, which `strength` moves aside and hardens."""
    lamp = rotation(Pose(strength * rng.uniform(-70, 70), 15 + strength * rng.uniform(-25, 30))) @ (0, 0, -1)
    share = 0.25 + strength * rng.uniform(0, 0.4)
    # The ambient light comes mostly from above, so little of it reaches under the nose and the jaw.
    lit = (1 - share) * (1 - 0.22 * ramp(normals[:, 1], 0.1, 0.9)) + share * np.maximum(normals @ lamp, 0)
    warmth = strength * rng.uniform(-0.07, 0.07) * np.array([1, 0, -1])
    return np.outer(lit * 1.12, np.exp(strength * rng.uniform(-0.15, 0.12) + warmth))


def _background(size: int, clutter: float, rng: np.random.Generator) -> Image:
    """A wall with things before it, out of focus. It is drawn small, since it is blurred."""
    side = 64
    wall = rng.uniform(90, 220) + rng.uniform(-25, 25) * np.array([-1, 0, 1]) + rng.normal(0, 14, (2, 2, 1))
    room = cv2.resize(wall.astype(np.float32), (side, side))
    for _ in range(_SHAPES_BEHIND):
        (left, top), (width, height) = rng.integers(-8, side, 2), rng.integers(2, side // 2, 2)
        room[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)] = rng.uniform(
            30, 230
        ) + rng.normal(0, 14, 3)
    room = cv2.addWeighted(room, 0.6 * clutter, np.full_like(room, 190), 1 - 0.6 * clutter, 0, dtype=cv2.CV_8U)
    return np.asarray(cv2.resize(cv2.GaussianBlur(room, (0, 0), 0.8), (size, size)), np.uint8)


def _expose(picture: Image, noise: float, rng: np.random.Generator) -> Image:
    """The lens's blur, which also smooths the outline's steps, and the sensor's noise."""
    soft = cv2.GaussianBlur(picture, (3, 3), 0.55)
    grain = rng.standard_normal(picture.shape[:2], np.float32) * np.float32(noise * rng.uniform())
    return np.asarray(cv2.add(soft, cv2.cvtColor(grain, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U), np.uint8)
