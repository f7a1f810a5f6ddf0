"""`deep` and `deep-plus` against dlib with BLAS, on the photographs in which dlib finds a face."""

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
    pipeline = Pipeline.load(name)

    def enrol_all():
        return [pipeline.enrol([pipeline.gallery.trace(load_image(one.source.path)).features]) for one in samples]

    benchmark.pedantic(enrol_all, rounds=3, warmup_rounds=1)
    ours = benchmark.stats["min"] / len(samples)
    print(f"\n{name}: {ours * 1e3:.1f} ms, dlib: {dlib['seconds'] * 1e3:.1f} ms, ratio {dlib['seconds'] / ours:.2f}")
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
