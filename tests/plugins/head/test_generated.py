import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from yawbench import Pipeline, TrainedModel, YawbenchError, load_dataset
from yawbench.toolkit.shape3d import fit_shape
from yawbench_plugins.head.mesh import MeshNormalizer

PLAIN = {"drift": 0, "jitter": 0, "lighting": 0, "clutter": 0, "noise": 0}


def probes(split=None, **options):
    return load_dataset("generated", split, **options).protocols["frontal"].probes


def level(image, point):
    x, y = np.rint(point).astype(int)
    return image[y, x].astype(float)


def test_the_default_set_has_nine_yaws_and_says_what_it_is():
    dataset = load_dataset("generated")
    frontal, mugshot = dataset.protocols.values()
    assert dataset.generated
    assert "generated" in dataset.notes[0]
    assert "CC BY" in dataset.terms
    assert sorted({sample.labels.yaw for sample in frontal.probes}) == list(np.linspace(-90, 90, 9))
    assert {sample.labels.yaw for sample in frontal.gallery} == {0}
    assert {sample.labels.yaw for sample in mugshot.gallery} == {-90, 0, 90}
    assert {sample.subject for sample in frontal.gallery} == {sample.subject for sample in frontal.probes}
    assert not set(mugshot.gallery) & set(mugshot.probes)
    assert len({sample.source.digest() for sample in dataset.samples}) == len(dataset.samples)


def test_a_photograph_does_not_depend_on_what_else_is_generated():
    (alone,) = probes(people=1, yaws=45)
    among = next(
        sample for sample in probes(people=3, yaws=[0, 45], pitches=[10, 0], shots=2) if sample.key == alone.key
    )
    assert alone.source.digest() == among.source.digest()
    assert np.array_equal(alone.source.load(), among.source.load())


def test_another_process_renders_the_same_pixels():
    source = probes(people=2, yaws=[30])[1].source
    program = (
        "import pickle, sys; s = pickle.load(sys.stdin.buffer); pickle.dump((s.digest(), s.load()), sys.stdout.buffer)"
    )
    done = subprocess.run([sys.executable, "-c", program], input=pickle.dumps(source), capture_output=True, check=True)
    digest, image = pickle.loads(done.stdout)
    assert digest == source.digest()
    assert np.array_equal(image, source.load())
    assert len(pickle.dumps(source)) < 1000


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"size": 200}, {"face": (0.3, 0.4)}, {"pitches": 9}, {"rolls": 9}, *({key: 0} for key in PLAIN)],
    ids=lambda change: next(iter(change)),
)
def test_each_option_changes_the_pixels_and_the_digest(change):
    (usual,), (changed,) = probes(people=1, yaws=0), probes(people=1, yaws=0, **change)
    assert usual.source.digest() != changed.source.digest()
    assert not np.array_equal(usual.source.load(), changed.source.load())


def test_a_model_that_is_replaced_on_disk_changes_the_pixels_and_the_digest(tmp_path):
    model, path, results = TrainedModel.load(MeshNormalizer().model_path), tmp_path / "own.npz", []
    for darker in (0, 0.5):
        replace(model, arrays={**model.arrays, "skin": model["skin"] - darker}).save(path)
        (sample,) = probes(people=1, yaws=0, model=str(path))
        results.append((sample.source.digest(), sample.source.load().mean()))
    assert results[0][0] != results[1][0]
    assert results[0][1] > results[1][1]


def test_splits_and_seeds_share_nobody():
    sets = [probes(split, people=3, yaws=0, seed=seed) for split in ("train", "validation", "test") for seed in (0, 1)]
    assert len({sample.person for samples in sets for sample in samples}) == 18
    assert len({sample.labels.landmarks.points.tobytes() for samples in sets for sample in samples}) == 18
    assert {sample.columns["split"] for sample in probes("development", people=4, yaws=0)} == {"train", "validation"}


@pytest.mark.parametrize("yaw", [-90, 90])
@pytest.mark.parametrize("roll", [0, 20])
def test_the_labelled_nose_tip_is_on_the_outline_of_a_profile(yaw, roll):
    ahead = np.sign(yaw) * np.array([np.cos(np.radians(roll)), np.sin(np.radians(roll))])
    for sample in probes(people=4, yaws=yaw, rolls=roll, **PLAIN):
        image, tip = sample.source.load(), sample.labels.landmarks.points[30]
        wall = level(image, (0, 0))
        assert np.abs(level(image, tip + 3 * ahead) - wall).max() < 8
        assert np.abs(level(image, tip - 2 * ahead) - wall).max() > 20


def test_the_labelled_eyes_are_darker_than_the_cheeks_in_any_pose():
    for sample in probes(people=2, yaws=[-20, 20], pitches=[-15, 15], rolls=[-40, 0], noise=0):
        image, anchors = sample.source.load(), sample.labels.landmarks.anchors().points
        for eye, corner in ((0, 3), (1, 4)):
            cheek = 0.6 * anchors[eye] + 0.4 * anchors[corner]
            assert level(image, anchors[eye]).sum() < 0.8 * level(image, cheek).sum()


def test_the_toolkits_fit_recovers_the_labelled_pose():
    for sample in probes(people=2, yaws=[-70, 0, 40], pitches=[-20, 20], rolls=[15]):
        fitted, labelled = fit_shape(sample.labels.landmarks).pose, sample.labels.pose
        assert (fitted.yaw, fitted.pitch, fitted.roll) == pytest.approx(
            (labelled.yaw, labelled.pitch, labelled.roll), abs=6
        )


@pytest.mark.parametrize("face", [0.1, (0.1, 0.75), 0.75])
def test_the_face_stays_in_the_picture(face):
    for sample in probes(people=8, face=face, size=32):
        assert sample.labels.landmarks.points.min() > -0.5
        assert sample.labels.landmarks.points.max() < 31.5
    assert sample.source.load().shape == (32, 32, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"people": 0}, "people"),
        ({"people": 10**9}, "limit"),
        ({"yaws": []}, "yaws"),
        ({"yaws": [float("nan")]}, "yaws"),
        ({"yaws": [400]}, "yaws"),
        ({"yaw": [0]}, "yaws"),
        ({"face": (0.6, 0.3)}, "least"),
        ({"seed": -1}, "seed"),
        ({"size": 10**6}, "size"),
        ({"split": "tset"}, "test"),
        ({"model": "missing.npz"}, "does not exist"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(YawbenchError, match=message):
        load_dataset("generated", **options)


def test_a_yaw_given_twice_is_taken_once():
    assert len(probes(people=1, yaws=[0, -0.0, 45, 45.0])) == 2


def test_yunet_sees_faces_where_the_labels_say(shared):
    detector, errors = Pipeline.load("deep").probe.detector, []
    for sample in probes(people=6):
        (face,) = detector.detect(sample.source.load())
        assert np.hypot(*np.subtract(face.box.centre, sample.labels.box.centre)) < 0.2 * sample.labels.box.width
        if abs(sample.labels.yaw) <= 45:
            misses = face.keypoints.points - sample.labels.landmarks.anchors().points[:5]
            errors.append(np.linalg.norm(misses, axis=1).mean() / sample.labels.box.width)
    assert np.mean(errors) < 0.06


def test_without_variation_a_frontal_probe_is_the_gallery_photograph_and_drift_leads_away_from_it():
    differences = []
    for drift in (0, 0.2, 0.8):
        protocol = load_dataset("generated", people=1, yaws=0, face=0.5, **PLAIN | {"drift": drift}).protocols[
            "frontal"
        ]
        gallery, probe = (side[0].source.load()[100:190, 90:166] for side in (protocol.gallery, protocol.probes))
        differences.append(np.abs(gallery.astype(int) - probe).mean())
    assert 0 == differences[0] < differences[1] < differences[2]
