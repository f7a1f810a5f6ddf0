import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from yawbench import Pose
from yawbench.toolkit.rotations import camera_yaw, pose_from_aflw, pose_of, rotation

NOSE, CROWN = np.array([0, 0, -1]), np.array([0, -1, 0])


def test_the_signs_are_the_documented_ones():
    assert (rotation(Pose(yaw=30)) @ NOSE)[0] > 0
    assert (rotation(Pose(pitch=30)) @ NOSE)[1] < 0
    assert (rotation(Pose(roll=30)) @ CROWN)[0] > 0


@given(st.sampled_from([-90, 90]) | st.floats(-179, 179), st.floats(-80, 80), st.floats(-179, 179))
def test_angles_come_back_and_roll_is_the_lean_on_the_screen(yaw, pitch, roll):
    matrix = rotation(Pose(yaw, pitch, roll))
    np.testing.assert_allclose(matrix, Rotation.from_euler("yxz", [-yaw, -pitch, roll], True).as_matrix(), atol=1e-9)
    back, (x, y, _) = pose_of(matrix), matrix @ CROWN
    assert (back.yaw, back.pitch, back.roll) == pytest.approx((yaw, pitch, roll), abs=1e-6)
    assert np.degrees(np.arctan2(x, -y)) == pytest.approx(roll, abs=1e-6)


@given(st.floats(-3, 3), st.floats(-1.55, 1.55), st.floats(-3, 3))
def test_camera_yaw_is_the_published_yaw(pitch, yaw, roll):
    assert camera_yaw(pose_from_aflw(pitch, yaw, roll)) == pytest.approx(-np.degrees(yaw), abs=1e-4)
