import numpy as np
import pytest

import yawbench as yb
from yawbench.gallery.calibration import VIEWS
from yawbench.gallery.pin import Meaning
from yawbench_plugins.calibrations import FOLDER, PIPELINES

AGAIN = "The calibration is stale: run `python -m yawbench_plugins.calibrations {}`."


@pytest.mark.parametrize("name", PIPELINES)
def test_each_named_pipeline_ships_calibrated_as_it_now_stands(name):
    shipped = yb.Calibration.load(FOLDER / f"{name}.json")
    assert shipped.meaning.differences(Meaning.of(yb.Pipeline.load(name))) == [], AGAIN.format(name)
    assert all(source.endswith("(validation)") for source in shipped.data)
    assert {(view, other) for view, row in shipped.scores.items() for other in row} >= {(v, "frontal") for v in VIEWS}
    assert shipped.capacity(0.01) >= 500


@pytest.mark.slow
@pytest.mark.parametrize("name", PIPELINES)
def test_strangers_still_score_as_they_did(name, data):
    """A change of code that moves the scores, and raises no revision, leaves the meaning as it was."""
    fronts = [s for s in yb.load_dataset(data / "muct", "validation").samples if s.columns["lighting"] == "other"]
    [now] = yb.calibrate([name], [yb.Dataset("muct", "validation", fronts)], jobs=1)
    shipped, measured = (
        np.array(one.scores["frontal"]["frontal"]) for one in (yb.Calibration.load(FOLDER / f"{name}.json"), now)
    )
    # The scores that a fifth and a hundredth of strangers reach. The shipped ones are the highest of three sets.
    spread = shipped[4] - shipped[1]
    assert -1.0 < (measured[2] - shipped[2]) / spread < 0.3, AGAIN.format(name)
