"""Thresholds against scores whose true tails are known."""

from statistics import NormalDist

import numpy as np
import pytest

import toys
import yawbench as yb
from galleries import enrol, toy_gallery
from yawbench.gallery.calibrating import Described, fit, some_of
from yawbench.gallery.calibration import Uncalibrated

WIDTH = 400


class Dot(toys.ToyRecognizer):
    """On the faces below, strangers score normally with deviation 1, about the product of their first numbers."""

    name = "dot"

    def compare(self, probes, references):
        return probes @ references.T


class Summing(Dot):
    name = "summing"

    def enrol(self, features):
        return np.sum(features, axis=0)


def pipeline(recognizer=Dot):
    return yb.Pipeline.load(toys.TABLE | {"recognizer": recognizer}, plugins=[toys])


def faces(people, leads, seed=0):
    random = np.random.default_rng(seed)
    return [
        Described(f"p{person}", yaw, np.r_[lead, random.normal(size=WIDTH) / WIDTH**0.25][None])
        for person in range(people)
        for yaw, lead in leads.items()
    ]


def calibration(*sets, recognizer=Dot):
    return fit(pipeline(recognizer), [(one, one) for one in sets], ["made up"])


@pytest.fixture(scope="module")
def repeats():
    return [calibration(faces(150, {0: 0.0, 10: 0.0, -80: 2.0}, seed)) for seed in range(8)]


@pytest.fixture
def by_yaw(repeats):
    return repeats[0]


@pytest.mark.parametrize("people", [1, 30, 1000])
@pytest.mark.parametrize(("yaw", "view", "mean"), [(0, "frontal", 0), (85, "frontal", 0), (85, "profile", 4)])
def test_the_true_rate_is_under_the_stated_one_but_not_far(repeats, people, yaw, view, mean):
    thresholds = [one.threshold(yaw, {view: people}, people, 0.01) for one in repeats]
    rates = [1 - NormalDist(mean).cdf(threshold) ** people for threshold in thresholds]
    assert 0.003 < np.mean(rates) <= 0.01
    assert max(rates) < 0.025


def test_one_enrolled_profile_raises_the_threshold_for_profiles_alone(by_yaw):
    plain, mixed = {"frontal": 20}, {"frontal": 19, "profile": 1}
    assert by_yaw.threshold(85, mixed, 20, 0.01) > by_yaw.threshold(85, plain, 20, 0.01) + 2
    assert by_yaw.threshold(0, mixed, 20, 0.01) == pytest.approx(by_yaw.threshold(0, plain, 20, 0.01), abs=0.1)


def test_the_rate_of_a_score_inverts_the_threshold_down_to_what_was_measured(by_yaw):
    threshold = by_yaw.threshold(0, {"frontal": 1}, 1, 0.002)
    assert by_yaw.false_match_rate(threshold, 0, "frontal") == pytest.approx(0.002, rel=0.01)
    assert by_yaw.false_match_rate(99, 0, "frontal") == 1 / (10 * 150 * 149 / 2)
    assert by_yaw.false_match_rate(-99, 0, "frontal") == 1


def test_an_unseen_view_and_a_large_gallery_are_not_judged(by_yaw):
    with pytest.raises(Uncalibrated, match="a half-turned face against a frontal one"):
        by_yaw.threshold(40, {"frontal": 5}, 5, 0.01)
    with pytest.raises(Uncalibrated, match="150 people, too few"):
        by_yaw.threshold(0, {"frontal": 1118}, 1118, 0.01)


def test_the_set_whose_strangers_are_most_alike_decides():
    both = calibration(faces(100, {0: 0.0}), faces(30, {0: 1.5}, seed=1))
    assert 1 - NormalDist(2.25).cdf(both.threshold(0, {"frontal": 1}, 1, 0.01)) <= 0.01


def test_a_template_that_pools_photographs_is_allowed_for():
    four = faces(100, {0: 0.0, 1: 0.0, 2: 0.0, 3: 0.0})
    assert calibration(four).pooling == pytest.approx(0, abs=1e-4)
    threshold = calibration(four, recognizer=Summing).threshold(0, {"frontal": 4}, 1, 0.01)
    assert 1 - NormalDist(0, 2).cdf(threshold) <= 0.01


def test_too_few_people_or_equal_scores_are_refused():
    same = [face._replace(features=np.ones((1, 4))) for face in faces(20, {0: 0.0})]
    for useless in (faces(9, {0: 0.0, 1: 0.0}), same, []):
        with pytest.raises(yb.YawbenchError, match="at least 10 people"):
            calibration(useless)


def test_a_large_set_is_thinned_to_as_many_people_as_possible():
    items = [(str(person), person) for person in range(50) for _ in range(30)]
    assert np.bincount(some_of(items, 100)).tolist() == [2] * 50
    assert len(set(some_of(items, 20))) == 20


def test_a_gallery_that_outgrows_its_calibration_ranks_and_says_why(tmp_path, photos):
    gallery = enrol(toy_gallery(tmp_path / "new"), photos, range(12))
    assert gallery.calibrate().people == 12
    [found] = gallery.identify(photos / "p3_10.png")
    assert (found.subject, found.candidates[0].subject) == (None, "p3")
    assert "12 people, too few" in found.reason
    assert gallery.identify(photos / "p3_10.png", rate=0.05)[0].subject == "p3"
    gallery.reset_calibration()
    assert "not calibrated" in gallery.identify(photos / "p3_10.png", rate=0.05)[0].reason


@pytest.mark.parametrize("rate", [0, 1, -0.1, float("nan")])
def test_a_rate_is_a_fraction(gallery, photos, rate):
    with pytest.raises(yb.YawbenchError, match=r"such as 0\.01 for 1%"):
        gallery.identify(photos / "p0_0.png", rate=rate)
