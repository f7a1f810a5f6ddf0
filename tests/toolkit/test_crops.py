import numpy as np
import pytest

from yawbench import ANCHORS, FaceFailure, Landmarks, Pose
from yawbench.toolkit.crops import Crop, reframed
from yawbench.toolkit.transforms import Affine

CROP = Crop.of((60, 80), eyes=0.3, mouth=0.7)


def dotted(placing):
    """A picture with a dot on each anchor, seen as a normalised face."""
    points = placing(np.vstack([CROP.points, [30, 75]]))
    y, x = np.mgrid[:200, :200]
    dots = sum(np.hypot(x - a, y - b) < 4 for a, b in points)
    image = np.repeat((255 * dots).astype(np.uint8)[..., None], 3, axis=2)
    return reframed(image, Landmarks(points, np.ones(6, bool), ANCHORS), Pose(), Affine.similarity(), (200, 200))


def test_the_anchors_land_on_the_crops_points():
    pixels, seen = CROP.cut(dotted(Affine.similarity(1.7, 25, np.array([70.0, 10.0]))))
    x, y = CROP.points.round().astype(int).T
    assert pixels.shape == (80, 60, 3)
    assert pixels[y, x].min() > 200
    assert pixels.mean() < 10
    assert seen.all()


def test_what_lies_outside_the_face_was_not_seen():
    _, seen = CROP.cut(dotted(Affine.similarity(shift=np.array([-10.0, 50.0]))))
    assert not seen[:, :10].any()
    assert seen[:, 10:].all()


def test_reframing_tells_its_zoom_and_the_roll_that_is_left():
    face = dotted(Affine.similarity())
    turned = reframed(face.pixels, face.anchors, Pose(40, 0, 10), Affine.similarity(0.5, -10), (50, 50))
    assert (turned.zoom, turned.pose.roll, turned.source_pose.roll) == pytest.approx((0.5, 0, 10))


@pytest.mark.parametrize("value", [np.nan, 3.0])
def test_anchors_without_an_extent_are_a_failure(value):
    with pytest.raises(FaceFailure):
        CROP.similarity(np.full((6, 2), value))
