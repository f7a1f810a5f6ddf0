"""`deep` and `deep-plus` at all yaws against dlib with BLAS, which is timed on the fronts since it finds no profile."""

import time
from importlib.metadata import distribution

import numpy as np
import pytest

from yawbench import Pipeline, Stack, load_dataset, load_image

pytestmark = pytest.mark.benchmark(timer=time.process_time)


@pytest.fixture(scope="module")
def samples(data):
    return load_dataset(data / "london", "validation").samples


@pytest.fixture
def dlib(peer, samples, tmp_path):
    models = distribution("face-recognition-models").locate_file("face_recognition_models/models")
    fronts = [sample.source.path for sample in samples if sample.labels.yaw == 0]
    result = peer("dlib_pipeline", models, tmp_path / "chips.npy", *fronts)
    assert result["blas"]
    return result | {"chips": np.load(tmp_path / "chips.npy")}


@pytest.mark.parametrize(("name", "least_ratio"), [("deep", 4), ("deep-plus", 2)])
def test_file_to_template(benchmark, samples, dlib, name, least_ratio):
    """On both sides a photograph's time is its best of five rounds, which keeps other programs' noise out."""
    pipeline, rounds = Pipeline.load(name), []

    def seconds(sample):
        start = time.process_time()
        pipeline.enrol([pipeline.gallery.trace(load_image(sample.source.path)).features])
        return time.process_time() - start

    benchmark.pedantic(lambda: rounds.append(list(map(seconds, samples))), rounds=5)
    best = np.min(rounds, axis=0)
    ours, profiles = best.mean(), np.array([abs(sample.labels.yaw) == 90 for sample in samples])
    print(f"\n{name}: {best[~profiles].mean() * 1e3:.1f} ms within 45°, {best[profiles].mean() * 1e3:.1f} ms at 90°")
    print(f"{name}: {ours * 1e3:.1f} ms, dlib: {dlib['seconds'] * 1e3:.1f} ms, ratio {dlib['seconds'] / ours:.2f}")
    assert dlib["seconds"] / ours >= least_ratio


def test_embeddings_agree_with_dlibs(dlib):
    ours = Pipeline.load("deep").probe.recognizer.embed(list(dlib["chips"]))
    difference = np.abs(np.subtract(ours, dlib["embeddings"])).max()
    print(f"\nlargest difference from dlib's embeddings: {difference:.1e}")
    assert difference < 1e-4


@pytest.mark.parametrize("name", ["deep", "deep-plus"])
def test_one_probe_against_a_million_templates(benchmark, samples, name):
    pipeline = Pipeline.load(name)
    features = pipeline.probe.trace(samples[0].source.load()).features
    template = pipeline.enrol([features])
    templates = Stack(np.tile(template, (10**6, 1)), np.arange(10**6 + 1) * len(template))
    benchmark.pedantic(pipeline.score, (Stack.of([features]), templates), rounds=5)
    print(f"\n{name}: {benchmark.stats['min'] * 1e3:.0f} ms")
    assert benchmark.stats["min"] < 0.1
