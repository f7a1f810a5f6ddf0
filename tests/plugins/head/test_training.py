import numpy as np
import pytest

from yawbench import Landmarks, Pose, TrainingRun, YawbenchError, load_dataset, train
from yawbench.toolkit.schemes import IBUG68
from yawbench.toolkit.shape3d import mean_shape, rotation, visibility
from yawbench_plugins.head.mesh import MeshNormalizer
from yawbench_plugins.head.model import millimetres, mirrored
from yawbench_plugins.head.template import sculpt
from yawbench_plugins.head.triangulation import triangulate

RECIPE = """
out = "own.npz"
normalizer = "mesh"
training = { texture = [88, 160], registrations = 1 }
data = [{ path = "generated", people = 6, yaws = [-45, 45], drift = 0, lighting = 0, noise = 0 }]
"""


@pytest.fixture(scope="module")
def template():
    return sculpt(millimetres(mean_shape()))


def test_the_template_is_symmetric_and_its_nose_points_at_the_camera(template):
    np.testing.assert_allclose(template.vertices[template.twins] * (-1, 1, 1), template.vertices, atol=0.05)
    nearest = template.vertices[template.vertices[:, 2].argmin()]
    assert np.linalg.norm(nearest - template.landmarks[30]) < 4
    # By the divergence theorem the signed volume is positive only if the triangles face outwards.
    assert np.linalg.det(template.vertices[template.triangles]).sum() > 0


def test_triangulation_finds_a_longer_nose_and_the_cameras(template):
    truth = template.landmarks.copy()
    truth[28:31, 2] -= 6
    poses = [Pose(-85, 0, 8), Pose(-40, 5, 0), Pose(3, -5, 2), Pose(50), Pose(88, 2, -4)]
    views = [Landmarks(1.3 * truth @ rotation(pose)[:2].T + 200, visibility(pose), IBUG68) for pose in poses]
    shape, cameras = triangulate(views, template.landmarks)
    assert np.abs(shape - truth).max() < 1
    np.testing.assert_allclose(shape, mirrored(shape), atol=1e-6)
    assert [camera.pose.yaw for camera in cameras] == pytest.approx([pose.yaw for pose in poses], abs=2)


def test_a_head_learned_from_photographs_looks_like_them(tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE)
    model = train(tmp_path / "recipe.toml")
    assert len(MeshNormalizer(model=str(model)).trained["skin_modes"]) == 4

    def mean_face(**options):
        fronts = load_dataset("generated", "train", people=6, yaws=0, **options).protocols["frontal"].gallery
        return np.mean([sample.source.load()[105:185, 90:166] for sample in fronts], axis=(0, 3))

    assert np.corrcoef(mean_face(model=str(model)).ravel(), mean_face().ravel())[0, 1] > 0.85


def test_too_few_labelled_people_are_refused(tmp_path):
    run = TrainingRun([load_dataset("generated", people=2)], 0, tmp_path)
    with pytest.raises(YawbenchError, match="at least 6 people"):
        MeshNormalizer().train(run, MeshNormalizer.Training())
