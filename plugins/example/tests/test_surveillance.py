from pathlib import Path

from yawbench_example import Surveillance

import yawbench
from yawbench.testing import parametrize_with_checks


@parametrize_with_checks([Surveillance()])
def test_conformance(stage, check):
    check(stage)


def test_fewer_pixels_cost_accuracy():
    experiment = Path(__file__).parent.parent / "experiment.toml"
    result = yawbench.compare(experiment, overrides={"data.people": 16, "data.yaws": [-10, 0, 10]}, jobs=1, cache=False)
    coarse, fine = (result.value(f"camera[normalizer.face_pixels={pixels}]", "eer") for pixels in (12, 96))
    assert coarse > fine
