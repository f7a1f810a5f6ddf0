"""The sculpted bust that training bends onto each person.

The tables are in millimetres: x to the image's right, y down from the pupils, and z *forwards* from the ear's
opening, which `sculpt` turns round. The sections follow the outlines of London's average face, seen from the
front and from the side.
"""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import map_coordinates, zoom
from scipy.spatial import KDTree

from yawbench import Array, Floats
from yawbench.toolkit.raster import rasterise
from yawbench_plugins.head.model import Mesh, mirrored

# Horizontal sections: y, front z, back z, half width, z where it is widest, squareness of the front.
_SKULL = (
    (-108, 2, -12, 4, -5, 2.0),
    (-104, 28, -36, 22, -5, 2.0),
    (-94, 52, -56, 42, -5, 2.1),
    (-80, 72, -72, 56, -5, 2.2),
    (-60, 87, -86, 67, -5, 2.4),
    (-40, 94, -94, 72, -5, 2.55),
    (-18, 98, -97, 73, -3, 2.6),
    (2, 94, -95, 72, 2, 2.55),
    (25, 95, -87, 71, 10, 2.65),
    (47, 98, -70, 67, 12, 2.45),
    (67, 99, -48, 62, 12, 2.15),
    (86, 97, -15, 54, 20, 1.9),
    (98, 97, 8, 44, 34, 1.9),
    (108, 93, 26, 31, 52, 2.0),
    (114, 86, 44, 18, 64, 2.0),
    (117, 74, 62, 4, 68, 2.0),
)
_BODY = (
    (20, 30, -60, 40, -10, 2.0),
    (70, 50, -60, 54, -8, 2.0),
    (105, 50, -60, 53, -10, 2.0),
    (122, 39, -62, 52, -13, 2.0),
    (140, 31, -68, 53, -18, 2.0),
    (156, 25, -76, 62, -28, 1.8),
    (170, 23, -86, 92, -38, 1.5),
    (185, 26, -98, 138, -42, 1.5),
    (200, 35, -108, 175, -42, 1.7),
    (230, 54, -122, 200, -40, 2.1),
    (290, 80, -130, 215, -35, 2.4),
    (900, 80, -130, 215, -35, 2.4),
)
# The nose, by y: how far its ridge stands out of the face, and its half width there.
_NOSE = (
    (-16, 0, 9),
    (-3, 4, 8),
    (10, 10, 9),
    (22, 18, 11),
    (32, 24, 13),
    (37, 25, 14),
    (42, 20, 15),
    (47, 7, 14),
    (53, 0, 13),
)
# Rounded swellings and hollows of the face: x, y, half width, half height, height.
_FEATURES = (
    (26, 2, 19, 12, -8.5),  # eye socket
    (32, 1, 12, 7, 3.5),  # eyeball
    (14, 39, 6, 7, 6),  # wing of the nose
    (0, 53, 18, 8, 4),  # philtrum
    (0, 62, 19, 4.5, 7),  # upper lip
    (0, 73, 17, 5, 7),  # lower lip
    (0, 100, 18, 10, 1.5),  # chin
)
# Each row of vertices is a cone of rays from the inside. They slant down to reach under the nose and the jaw.
# Row, the apex's y and z, and degrees below the horizontal.
_ROWS = (
    (0, -20, 0, -90),
    (6, -20, 0, -48),
    (16, -20, 0, -8),
    (38, 15, 5, 10),
    (56, 45, 5, 20),
    (66, 68, 0, 27),
    (74, 98, -10, 27),
    (80, 148, -22, 10),
    (86, 195, -35, 0),
    (89, 290, -35, 0),
    (90, 890, -35, 0),
)
# Column from the midline, degrees around the head, and the texture's u.
_COLUMNS = ((0, 0, 0), (8, 12, 0.14), (21, 45, 0.45), (35, 115, 0.88), (41, 180, 1))
_EAR_CENTRE, _EAR_RADII, _EAR_LEAN = (27.5, -11.5), (29.5, 15.5), np.radians(14)
_EAR_RINGS = ((0.0, 0.55), (0.4, 0.55), (0.75, 0.85), (0.93, 1.0), (1.0, 0.85), (0.7, -0.2))  # radius, lift
_EAR_SPOKES = 21


def sculpt(landmarks: Floats) -> Mesh:
    """The bust with its two ears, and with `landmarks` (68, 3) of the head's frame laid on its surface."""
    grid = _cast_rays()
    rows, columns = grid.shape[:2]
    bust = grid.reshape(-1, 3)
    bust[:, 2] += _relief(bust[:, 0], bust[:, 1]) * np.clip(bust[:, 2] / 30 - 1, 0, 1)
    u = _both_sides(_curves(_COLUMNS, np.arange(_COLUMNS[-1][0] + 1.0))[1])
    uv = np.stack(np.meshgrid(u, np.linspace(0, 1, rows)), axis=-1).reshape(-1, 2)
    index = np.arange(rows * columns).reshape(rows, columns)
    middle = columns // 2
    skin = np.concatenate([_quads(index[:, middle:])[:, ::-1], _quads(index[:, middle::-1])])

    ear, ear_uv = _ear(bust, skin, uv)
    right = index.size + np.arange(len(ear)).reshape(len(_EAR_RINGS), _EAR_SPOKES)
    left = right + len(ear)
    vertices = np.concatenate([bust, ear, ear * (-1, 1, 1)]) * (1, 1, -1)
    return Mesh(
        vertices=vertices,
        triangles=np.concatenate([skin, _quads(right)[:, ::-1], _quads(left)]).astype(np.int32),
        uv=np.concatenate([uv, ear_uv, ear_uv * (-1, 1)]),
        twins=np.concatenate([index[:, ::-1].ravel(), left.ravel(), right.ravel()]),
        ears=np.arange(len(vertices)) >= index.size,
        landmarks=_nearest_on(vertices[: index.size].reshape(grid.shape), landmarks),
    )


def _both_sides(half: Floats) -> Floats:
    return np.concatenate([-half[:0:-1], half])


def _nearest_on(grid: Floats, points: Floats) -> Floats:
    """The places on a grid of vertices (rows, columns, 3) nearest to `points` (68, 3), to a fraction of a cell."""
    fine = zoom(grid, (6, 6, 1), order=1).reshape(-1, 3)
    nearest = fine[KDTree(fine).query(points)[1]]
    return np.asarray((nearest + mirrored(nearest)) / 2)


def _curves(table: tuple[tuple[float, ...], ...], at: Floats) -> Floats:
    """A table's later columns, stacked first, as smooth functions of its first."""
    knots = np.array(table, float)
    values = PchipInterpolator(knots[:, 0], knots[:, 1:])(np.clip(at, knots[0, 0], knots[-1, 0]))
    return np.asarray(np.moveaxis(values, -1, 0))


def _distance(sections: tuple[tuple[float, ...], ...], points: Floats) -> Floats:
    """Roughly how far points (..., 3) lie outside a solid lofted through superellipses."""
    x, y, z = np.moveaxis(points, -1, 0)
    front, back, width, widest, squareness = _curves(sections, y)
    power = np.where(z > widest, squareness, 2.1)
    depth = np.where(z > widest, front - widest, widest - back)
    radius = (np.abs(x / width) ** power + np.abs((z - widest) / depth) ** power) ** (1 / power)
    beyond = np.maximum(sections[0][0] - y, y - sections[-1][0])
    return np.asarray(np.maximum((radius - 1) * np.minimum(width, depth), 4 * beyond))


def _cast_rays() -> Floats:
    """Where each ray first leaves the smooth union of skull and body: (rows, columns, 3)."""
    y, z, slant = _curves(_ROWS, np.arange(_ROWS[-1][0] + 1.0))[..., None]
    half = np.radians(_curves(_COLUMNS, np.arange(_COLUMNS[-1][0] + 1.0))[0])
    around, slant = _both_sides(half), np.radians(slant)
    rays = np.stack(
        np.broadcast_arrays(np.cos(slant) * np.sin(around), np.sin(slant), np.cos(slant) * np.cos(around)), -1
    )
    apexes = np.stack([np.zeros_like(y), y, z], axis=-1)
    length = np.zeros((*rays.shape[:2], 1))
    for step in [8.0] * 30 + [8 / 2**halving for halving in range(1, 10)]:
        points = apexes + (length + step) * rays
        inside = np.logaddexp(-_distance(_SKULL, points) / 2.5, -_distance(_BODY, points) / 2.5) > 0
        length[inside] += step
    return np.asarray(apexes + length * rays)


def _relief(x: Floats, y: Floats) -> Floats:
    """How far the nose, the eyes and the lips stand out of the lofted face."""
    height, width = _curves(_NOSE, y)
    relief: Floats = height * np.exp(-(np.abs(x / width) ** 2.3))
    for centre_x, centre_y, half_width, half_height, swelling in _FEATURES:
        for place in {centre_x, -centre_x}:
            relief += swelling * np.exp(-(((x - place) / half_width) ** 2) - ((y - centre_y) / half_height) ** 2)
    return relief


def _ear(bust: Floats, triangles: Array, uv: Floats) -> tuple[Floats, Floats]:
    """The right ear: a dish hinged at its front edge. It shares the texture of the skin that it hides in profile."""
    radius, lift = np.array(_EAR_RINGS).T[..., None]
    spoke = np.linspace(0, 2 * np.pi, _EAR_SPOKES)
    down = radius * np.sin(spoke)
    ahead = radius * np.cos(spoke) * (1 - 0.22 * down)  # The lobe is narrower than the top.
    leaning = (ahead * _EAR_RADII[1] + 1j * down * _EAR_RADII[0]) * np.exp(-1j * _EAR_LEAN)
    y, z = _EAR_CENTRE[0] + leaning.imag, _EAR_CENTRE[1] + leaning.real
    side = rasterise(np.column_stack([100 - bust[:, 2], bust[:, 1] + 100, -bust[:, 0]]), triangles, (200, 200))
    beneath = side.interpolate(np.column_stack([bust[:, 0], uv]))
    x, u, v = (map_coordinates(beneath[..., k], [y + 100, 100 - z], order=1) for k in range(3))
    x = x + lift * np.clip(9 - 9 * ahead - 2.5 * down, 0.5, None)
    return np.stack([x, y, z], axis=-1).reshape(-1, 3), np.stack([u, v], axis=-1).reshape(-1, 2)


def _quads(index: Array) -> Array:
    """Two triangles for each cell of a grid of vertices, clockwise when the grid runs right and down."""
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
