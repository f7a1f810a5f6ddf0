"""The landmarker's time for a face from YuNet's box, beside dlib's 68 points, which cover only frontal faces."""

import time
from importlib.metadata import distribution

import pytest

from yawbench import Pose, load_dataset
from yawbench.toolkit.shape3d import fit_shape
from yawbench_plugins.landmarker.stages import Landmarker
from yawbench_plugins.yunet.stages import YuNet

pytestmark = pytest.mark.benchmark(timer=time.process_time)


@pytest.fixture(scope="module")
def samples(data):
    return load_dataset(data / "london", "validation").samples


def test_a_face(benchmark, peer, samples):
    detector, aligner = YuNet(), Landmarker()
    faces = [(image, detector.detect(image)[0]) for image in (sample.source.load() for sample in samples)]
    benchmark.pedantic(lambda: [aligner.align(*face, Pose()) for face in faces], rounds=5, warmup_rounds=1)
    models = distribution("face-recognition-models").locate_file("face_recognition_models/models")
    dlib = peer("dlib_landmarks", models, *(s.source.path for s in samples if s.labels.yaw == 0))["seconds"]
    ours = benchmark.stats["min"] / len(faces)
    print(f"\nlandmarker: {ours * 1e3:.2f} ms, dlib: {dlib * 1e3:.2f} ms, ratio {dlib / ours:.2f}")
    assert ours < 0.002


def test_the_3d_fit(benchmark, samples):
    benchmark(fit_shape, next(sample.labels.landmarks for sample in samples if sample.labels.landmarks))
    print(f"\nfit_shape: {benchmark.stats['median'] * 1e3:.2f} ms")
    assert benchmark.stats["median"] < 0.001
