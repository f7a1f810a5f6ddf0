"""The AAM against menpofit, both trained on IMM's own points, and the time from a file to a turned face."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from yawbench import Face, FaceFailure, Pipeline, Pose, load_dataset, train
from yawbench_plugins.huisman.stages import AamAligner

pytestmark = pytest.mark.benchmark(timer=time.process_time)
RECIPE = Path(__file__).parents[2] / "experiments" / "recipes" / "aam-imm.toml"


def shapes_of(samples):
    return np.array([sample.labels.landmarks.points for sample in samples])


def errors(shapes, samples):
    """The mean point distance over √(width × height) of the true points' box."""
    truth = shapes_of(samples)
    return np.linalg.norm(shapes - truth, axis=2).mean(axis=1) / np.sqrt(np.ptp(truth, axis=1).prod(axis=1))


def test_fit_against_menpofit(benchmark, peer, data, tmp_path, monkeypatch):
    monkeypatch.setenv("YAWBENCH_DATA", str(data))
    sets = {"train": load_dataset("imm", "development").samples, "test": load_dataset("imm", "test").samples}
    files = {f"{name}_files": [str(sample.source.path) for sample in samples] for name, samples in sets.items()}
    np.savez(tmp_path / "imm.npz", **files, **{f"{name}_shapes": shapes_of(samples) for name, samples in sets.items()})
    theirs = peer("menpofit_aam", tmp_path / "imm.npz")

    model = train(RECIPE, {"out": str(tmp_path / "aam.npz")})
    aligner = AamAligner(model=str(model), restarts=False)  # menpofit searches once too
    faces = [(sample.source.load(), Face(sample.labels.box)) for sample in sets["test"]]
    fits = benchmark.pedantic(lambda: [aligner.align(*face, Pose()) for face in faces], rounds=3, warmup_rounds=1)

    seconds = benchmark.stats["min"] / len(faces)
    ours, menpofit = (errors(s, sets["test"]) for s in ([fit.landmarks.points for fit in fits], theirs["shapes"]))
    for name, each, took in (("aam", ours, seconds), ("menpofit", menpofit, theirs["seconds"])):
        print(f"\n{name}: {took * 1e3:.1f} ms, median error {np.median(each):.2%}, mean {each.mean():.2%}", end="")
    print(f"\nratio {theirs['seconds'] / seconds:.1f}")
    assert theirs["seconds"] / seconds >= 20
    assert np.median(ours) <= 0.025
    assert ours.mean() <= 0.03


@pytest.mark.parametrize("name", ["aam-warp", "aam-warp-plus"])
def test_file_to_turned_face(benchmark, data, name):
    chain = Pipeline.load(name).probe
    samples = [sample for sample in load_dataset(data / "london", "validation").samples if abs(sample.labels.yaw) == 45]

    def turn_all():
        turned = []
        for sample in samples:
            image = sample.source.load()
            face = max(chain.detector.detect(image), key=lambda face: face.box.area)
            with suppress(FaceFailure):
                alignment = chain.aligner.align(image, face, chain.pose.estimate(image, face))
                turned.append(chain.normalizer.normalize(image, alignment))
        return turned

    turned = benchmark.pedantic(turn_all, rounds=3, warmup_rounds=1)
    seconds = benchmark.stats["min"] / len(turned)
    print(f"\n{name}: {seconds * 1e3:.1f} ms from a file to a turned face")
    assert seconds <= 0.04
