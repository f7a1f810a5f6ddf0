import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from yawbench_plugins.yang.boosting.adaboost import FeatureTable, boost_round, sample_weights
from yawbench_plugins.yang.boosting.cascade import classify, scan
from yawbench_plugins.yang.boosting.detection import merge_overlaps
from yawbench_plugins.yang.boosting.features import (
    NOISE_VARIANCE,
    corner_terms,
    integral_images,
    mirrored,
    normalised_integrals,
    rectangle_features,
)
from yawbench_plugins.yang.boosting.skin import skin_mask
from yawbench_plugins.yang.detector import BoostedDetector


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def values(patches, terms, channels):
    integrals = normalised_integrals(patches, channels)
    return (integrals[terms[..., 0], terms[..., 1], terms[..., 2]] * terms[..., 3:]).sum(axis=1)


def test_the_features_are_all_that_fit_a_window():
    assert len(np.unique(rectangle_features(), axis=0)) == 162_336


def test_each_kind_of_feature_is_its_rectangles_on_the_normalised_window():
    patch = noise(1, 26, 26)
    window = patch[0, 1:-1, 1:-1].astype(float)
    window = (window - window.mean()) / np.sqrt(window.var() + NOISE_VARIANCE)
    cell = window[3:15, 5:14].reshape(3, 4, 3, 3).sum(axis=(1, 3))
    expected = [
        cell[0, 0] - cell[0, 1],
        cell[0, 0] - cell[1, 0],
        2 * cell[0, 1] - cell[0, 0] - cell[0, 2],
        2 * cell[1, 0] - cell[0, 0] - cell[2, 0],
        cell[0, 0] + cell[1, 1] - cell[0, 1] - cell[1, 0],
    ]
    terms = corner_terms(np.array([(kind, 0, 3, 4, 5, 3) for kind in range(5)]))
    assert values(patch, terms, 1)[:, 0] == pytest.approx(expected, abs=1e-3)


def test_a_window_sum_is_exact_after_the_integral_image_overflows():
    squares = integral_images(np.full((400, 400), 255, np.uint8), 1)[-1]
    rows = squares[-1] - squares[-25]
    assert (rows[24:] - rows[:-24] == 576 * 255**2).all()


def test_mirrored_features_read_a_mirrored_patch_alike():
    patches, terms = noise(3, 26, 26), corner_terms(rectangle_features(5)[::997])
    flipped = np.ascontiguousarray(patches[..., ::-1])
    assert values(flipped, mirrored(terms), 5) == pytest.approx(values(patches, terms, 5), abs=2e-3)


def test_rounds_follow_table_2():
    """Against an exhaustive search of features, thresholds and parities, with the weights updated by β."""
    patches, is_face = noise(120, 26, 26), np.arange(120) < 60
    patches[:60, :13] //= 2
    patches[50:70] = patches[50:70, ::-1]
    table = FeatureTable.of(normalised_integrals(patches, 1), corner_terms(rectangle_features()[::701]), 32)
    above = table.places[:, None] > np.arange(32)[:, None]
    stumps = np.concatenate([above, ~above]).reshape(-1, 120)
    weights, sums = np.full(120, 1 / 120), np.zeros(120)
    for _ in range(4):
        least = ((stumps != is_face) @ weights).min()
        best, votes = boost_round(table, is_face, weights, "threshold")
        wrong = (votes[table.places[best]] > 0) != is_face
        assert wrong @ weights == pytest.approx(least)
        assert 2 * np.abs(votes) == pytest.approx(np.log((1 - least) / least), rel=1e-5)
        weights = weights * np.where(wrong, 1, least / (1 - least))
        weights /= weights.sum()
        sums += votes[table.places[best]]
    faces = sample_weights(sums, is_face)[:60]
    assert faces == pytest.approx(weights[:60] / weights[:60].sum() / 2, rel=0.2)


@pytest.mark.parametrize("model", ["adaboost-discrete", "adaboost-real"])
def test_a_scan_gives_each_windows_own_sum(model):
    classifiers = BoostedDetector(model=model).classifiers
    cascade, image = classifiers.cascades[0], noise(30, 90)
    patches = sliding_window_view(image, (26, 26)).reshape(-1, 26, 26)
    places = values(patches, cascade.terms, classifiers.channels) * cascade.bins[:, :1] + cascade.bins[:, 1:]
    votes = np.take_along_axis(cascade.votes, places.clip(0, cascade.votes.shape[1] - 1).astype(int), axis=1)
    sums = scan([cascade.without_rejection()], image, classifiers.channels).ravel()
    assert np.mean(np.abs(sums - votes.sum(axis=0)) < 1e-3) > 0.9  # a value on a bin's edge may round either way
    assert classify(cascade.without_rejection(), patches, classifiers.channels) == pytest.approx(sums, abs=0.5)
    assert np.isneginf(scan([cascade], image, classifiers.channels)).all()


def test_overlapping_windows_merge_and_a_part_of_a_face_is_dropped():
    hits = np.array([[100, 100, 50, 2], [104, 100, 50, 2], [100, 95, 20, 1], [300, 100, 50, 3]], float)
    assert merge_overlaps(hits).tolist() == [[102, 100, 50, 4], [300, 100, 50, 3]]


def test_the_skin_mask_keeps_light_and_dark_skin_and_opens_away_specks():
    image = np.full((20, 40, 3), (60, 110, 200), np.uint8)
    image[5:15, :10], image[5:15, 15:25], image[10, 35] = (235, 190, 170), (85, 55, 40), (235, 190, 170)
    assert skin_mask(image)[10, [5, 12, 20, 35]].tolist() == [255, 0, 255, 0]
