"""No generated person may be a recognisable copy of someone whom the head was learned from."""

import numpy as np

from yawbench import ModelRecord, Pipeline, load_dataset
from yawbench_plugins.head.mesh import MeshNormalizer


def test_generated_people_are_as_far_from_the_training_people_as_strangers_are(data):
    chain = Pipeline.load("deep").probe

    def embed(samples):
        return np.array([chain.trace(sample.source.load()).features[0] for sample in samples])

    def distances(first, second):
        return np.linalg.norm(first[:, None] - second, axis=2)

    fronts = [s for s in load_dataset(data / "london", "train").samples if s.labels.yaw == 0]
    assert {sample.person for sample in fronts} == set(ModelRecord.load(MeshNormalizer().model_path).people)
    fronts.sort(key=lambda sample: sample.subject)
    neutral, smiling = (embed(s for s in fronts if s.columns["expression"] == e) for e in ("neutral", "smiling"))
    generated = embed(load_dataset("generated", people=200, yaws=0).protocols["frontal"].gallery)

    own = distances(neutral, smiling).diagonal()
    strangers = np.sort(distances(neutral, neutral), axis=1)[:, 1]
    nearest = distances(generated, neutral).min(axis=1)
    for name, found in {"own smile": own, "nearest stranger": strangers, "generated": nearest}.items():
        print(f"{name}: {found.min():.2f} to {found.max():.2f}, median {np.median(found):.2f}")
    assert nearest.min() > own.max() + 0.08
    assert np.median(nearest) > np.median(strangers) - 0.03
