from dataclasses import replace

import numpy as np
import pytest

from portraits import portraits, rank1, scores
from yawbench import Alignment, Box, Face, FaceFailure, Pose, compare, load_dataset
from yawbench.toolkit.crops import Crop
from yawbench_plugins.basic.geometry import BoxAligner, NoPose, Similarity
from yawbench_plugins.basic.recognizers import Eigenfaces, LbpHistograms


def test_the_box_aligner_fills_the_box_with_a_level_frontal_face():
    face, image = Face(Box(10, 20, 100, 100)), np.zeros((200, 200, 3), np.uint8)
    landmarks = BoxAligner().align(image, face, NoPose().estimate(image, face)).landmarks
    left, right, nose = landmarks.anchors().points[:3]
    box = Box.around(landmarks.points)
    assert (box.x, box.y, box.width) == pytest.approx((10, 20, 100))
    assert (left[1], nose[0]) == pytest.approx((right[1], 60))


def test_similarity_undoes_roll_and_leaves_room_for_a_loose_crop():
    sample = load_dataset("generated", people=2, yaws=[0], rolls=[25], jitter=0).protocols["frontal"].probes[0]
    (face,) = Similarity().normalize(sample.source.load(), Alignment(sample.labels.landmarks, Pose(roll=25)))
    left, right = face.anchors.points[:2]
    assert abs(left[1] - right[1]) < 2
    assert abs(face.pose.roll) < 2
    assert right[0] - left[0] > 44
    assert Crop.of((100, 100), eyes=0.35, mouth=0.68).transform(face).coverage(face.pixels, (100, 100)).all()


@pytest.mark.parametrize("recognizer", [Eigenfaces(), LbpHistograms()], ids=lambda stage: stage.name)
def test_a_matcher_tells_frontal_faces_apart_and_fails_on_a_blank(recognizer):
    gallery, probes = portraits()
    assert rank1(scores(recognizer, gallery, probes)) >= 0.5
    blank = replace(gallery[0][0], pixels=np.zeros_like(gallery[0][0].pixels))
    failure, vector = recognizer.describe([blank, gallery[0][0]])
    assert isinstance(failure, FaceFailure)
    assert np.isfinite(vector).all()


def test_lbp_compares_only_what_both_faces_show():
    (face,) = portraits()[0][0]
    columns = np.broadcast_to(np.arange(192), face.mask.shape)
    left, right = ([replace(face, mask=face.mask & part)] for part in (columns < 90, columns > 102))
    whole, other_half = scores(LbpHistograms(), [[face], right], [left])[0]
    assert whole > 0.93
    assert np.isnan(other_half)


def test_the_matchers_know_smiling_londoners(data):
    pipelines = {name: {"extends": "deep", "recognizer": name} for name in ("lbp", "eigenfaces")}
    result = compare(data=data / "london", split="validation", pipelines=pipelines, jobs=1)
    assert result.value("lbp", "rank1", "abs_yaw=0") >= 0.9
    assert result.value("eigenfaces", "rank1", "abs_yaw=0") >= 0.75
